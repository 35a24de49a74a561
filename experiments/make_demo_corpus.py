"""Builds the demo corpus from WordNet 3.0: a line for each synset, its words and then its gloss.

Usage: python experiments/make_demo_corpus.py [--wordnet=DIR] [--output=DIR]
"""

import lzma
import re
import sys
from pathlib import Path

from absl import flags

from w2vjax.cli.main import launch

WORDNET = flags.DEFINE_string(
    "wordnet", "/usr/share/wordnet", "WordNet's database, as Debian's wordnet-base installs it."
)
OUTPUT = flags.DEFINE_string("output", "w2vjax/data", "Where the corpus and its licence go.")


def synset_text(record: str) -> str:
    """The words and gloss of one record, laid out as WordNet's wndb(5) describes."""
    head, gloss = record.split("|", 1)
    fields = head.split()
    words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
    # An adjective may end in a marker of its position, such as "galore(ip)".
    plain = (re.sub(r"\(\w+\)$", "", word).replace("_", " ") for word in words)
    return f"{', '.join(plain)}: {gloss.strip()}\n"


def main(arguments: list[str]) -> None:
    synsets = []
    for part in ("noun", "verb", "adj", "adv"):
        lines = Path(WORDNET.value, f"data.{part}").read_text("utf-8").splitlines()
        # Every file starts with the licence, in indented and numbered lines.
        licence = [line.lstrip(" ").partition(" ")[2].rstrip() for line in lines if line[0] == " "]
        synsets += [synset_text(line) for line in lines if line[0] != " "]
    Path(OUTPUT.value, "demo.txt.xz").write_bytes(lzma.compress("".join(synsets).encode()))
    Path(OUTPUT.value, "demo.LICENSE").write_text("\n".join(licence) + "\n", "utf-8")


if __name__ == "__main__":
    launch(main, sys.argv)
