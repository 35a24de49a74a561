"""The topics of generated text, by which its vectors are scored."""

import numpy as np

from w2vjax import Vectors

TOPICS = 1000
_ASKED = 1000


def topic_purity(vectors: Vectors) -> float | None:
    """The share of ids whose nearest neighbour has their topic. None if the keys are words."""
    keys = list(map(str, vectors))
    if not all(map(str.isdecimal, keys)):
        return None
    keys.sort()  # Programs order equally common ids differently.
    asked = np.random.default_rng(0).choice(keys, _ASKED).tolist()
    answers = zip(asked, vectors.most_similar_many(asked, topn=1), strict=True)
    return sum(int(key) % TOPICS == int(best) % TOPICS for key, [(best, _)] in answers) / _ASKED
