"""What a run shows on standard error."""

import contextlib
import sys
from collections.abc import Iterator

from tqdm import tqdm

from w2vjax.engine.model import Batches


class Progress:
    def __init__(self, shown: bool) -> None:
        self._shown = shown

    def say(self, message: str) -> None:
        if self._shown:
            tqdm.write(message, file=sys.stderr)

    @contextlib.contextmanager
    def bar(self, batches: Batches, epochs: int, chunks_done: int) -> Iterator[None]:
        self._chunk_volume = batches.volume / batches.chunks
        self._bar = tqdm(
            total=batches.volume * epochs + 0.5,  # Shares of an epoch may round to just over it.
            initial=chunks_done * self._chunk_volume,
            unit=f" {batches.unit}",
            unit_scale=True,
            mininterval=0.2 if sys.stderr.isatty() else 5,
            disable=not self._shown,
        )
        with self._bar:
            yield

    def advance(self) -> None:
        self._bar.update(self._chunk_volume)
