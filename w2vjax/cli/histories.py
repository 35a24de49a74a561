"""`w2vjax predict` for items: a history on each line, and a line of next items for each."""

import json
import re
from collections.abc import Callable, Container

from w2vjax.corpus.stored_lists import is_stored_list, parse_list
from w2vjax.errors import InputError
from w2vjax.run import Run
from w2vjax.vectors.keys import Key, printable, typed_key

_QUOTED_OR_BARE = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?:,|$)|([^,]+)')


def answering_histories(run: Run, topn: int, as_json: bool) -> Callable[[bytes], bytes]:
    """A function from whole lines to their answers."""
    known, corpus = run.vectors.key_to_index, run.settings["corpus"]
    columns = {corpus.get(name) for name in ("group_by", "text_column")} - {None}
    run.predict([[]], topn)  # So that a fault shows before any line is awaited.

    def answer(piece: bytes) -> bytes:
        lines = piece.decode(errors="replace").split("\n")[:-1]
        histories = [_items(line.strip(), known) for line in lines]
        if columns and columns <= set(histories[0]) - known.keys():
            raise InputError(
                "That is a table of events, but predict takes a whole history on each line, with "
                "the oldest item first."
            )
        return "".join(f"{show(pairs)}\n" for pairs in run.predict(histories, topn)).encode()

    def show(pairs: list[tuple[Key, float]]) -> str:
        if as_json:
            return json.dumps([[key, round(score, 4)] for key, score in pairs])
        return "\t".join(f"{printable(key)}\t{score:.4f}" for key, score in pairs)

    return answer


def _items(line: str, known: Container[Key]) -> list[Key]:
    """Ids may hold spaces and commas, so the line is split in the way that gives most known ids."""
    if line.startswith("[") and line not in known and is_stored_list(line):
        return list(parse_list(line, "The histories"))
    cells = [bare or quoted.replace('""', '"') for quoted, bare in _QUOTED_OR_BARE.findall(line)]
    splits = [line.split("\t"), cells, line.split(";"), line.split()]
    options = [[typed_key(x.strip(), known) for x in split if x.strip()] for split in splits]
    return max(
        options, key=lambda items: (sum(len(str(x)) for x in items if x in known), len(items))
    )
