"""Skip-gram's loss as a user would write it in a script, so that it trains through XLA.

python -m experiments.benchmark.custom_loss CORPUS OUTPUT '{"epochs": 5, "vector_size": 128}'
"""

import dataclasses
import json
import sys
from typing import Any

import w2vjax
from w2vjax import losses


@dataclasses.dataclass(frozen=True, kw_only=True)
class Custom(w2vjax.SkipGram):
    def objective(self, rows: dict[str, Any], batch: dict[str, Any]) -> tuple[Any, Any]:
        pairs = losses.pair_weights(batch["documents"], self.window)
        weights = losses.negative_weights(pairs, batch["output"], self.negative)
        return losses.tile_loss(rows["input"], rows["output"], *weights).sum(), pairs.sum()


if __name__ == "__main__":
    corpus, output, settings = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    epochs = settings.pop("epochs")
    w2vjax.train(corpus, Custom(**settings), output=output, epochs=epochs)
