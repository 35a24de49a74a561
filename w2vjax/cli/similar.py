"""Usage: w2vjax similar VECTORS WORD... [--minus=WORD]

Prints the nearest neighbours of each word, with their cosines. With --minus, it answers one
analogy instead: `w2vjax similar VECTORS king woman --minus=man`.
"""

import json
import logging

from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.errors import InputError
from w2vjax.loading import load
from w2vjax.vectors.keys import UnknownKeyError, printable, typed_key
from w2vjax.vectors.reader import Loading

FLAGS = flags.FLAGS

flags.DEFINE_multi_string("minus", [], "A word to subtract from the sum of the others.")
flags.DEFINE_integer("topn", 10, "How many neighbours to print.", 1)
flags.DEFINE_integer("restrict_vocab", None, "Answer from this many of the commonest words.", 1)
flags.DEFINE_bool("json", False, "Print JSON instead of lists.")
define_flags(__name__, Loading)


def main(arguments: list[str]) -> None:
    if len(arguments) < 2:
        raise InputError("Name the vectors and at least one word: w2vjax similar VECTORS WORD...")
    path, *words = arguments
    vectors = load(path, **given_flags(Loading))
    keys = [typed_key(word, vectors.key_to_index) for word in words]
    for key in keys:
        if key in vectors and key not in vectors.key_to_index:
            unknown = UnknownKeyError(key, vectors.index_to_key)
            logging.getLogger(__name__).info("%s Its vector comes from its n-grams.", unknown)
    search = {"topn": FLAGS.topn, "restrict_vocab": FLAGS.restrict_vocab}
    if FLAGS.minus:
        title = " - ".join([" + ".join(words), *FLAGS.minus])
        negative = [typed_key(word, vectors.key_to_index) for word in FLAGS.minus]
        answers = {title: vectors.most_similar(keys, negative, **search)}
    else:
        answers = dict(zip(words, vectors.most_similar_many(keys, **search), strict=True))
    if FLAGS.json:
        print(json.dumps(answers))
        return
    for title, neighbours in answers.items():
        lines = [f"  {cosine:6.3f}  {printable(key)}" for key, cosine in neighbours]
        print(printable(title), *lines, sep="\n")
