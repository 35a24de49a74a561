import numpy as np
import pytest

from w2vjax.corpus import BREAK, Corpus, ids, phrases, scanner, text
from w2vjax.storage import scratch


@pytest.fixture(scope="session")
def spell():
    """Turns a corpus back into lists of words, checking its counts on the way."""

    def documents_of(corpus):
        documents = [[]]
        for word in corpus.ids.tolist():
            if word == BREAK:
                documents.append([])
            else:
                documents[-1].append(corpus.words[word])
        assert documents.pop() == []
        assert corpus.counts.tolist() == np.bincount(corpus.ids[corpus.ids != BREAK]).tolist()
        return documents

    return documents_of


@pytest.fixture(scope="session")
def read(spell):
    """Reads a source with every word kept, and gives its documents."""
    return lambda source, **reading: spell(Corpus.read(source, **{"min_count": 1, **reading}))


@pytest.fixture(scope="module", params=["whole", "in tiny pieces"])
def any_piece_size(request):
    """Makes a small text take the paths of a huge one: pieces, spills, shards and full tables."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "whole":
            patch.setattr(text, "PIECE_BYTES", 61)
            patch.setattr(scratch, "PIECE_BYTES", 56)
            patch.setattr(ids, "MEMORY_BYTES", 100)
            patch.setattr(scanner, "_FIRST_CAPACITY", 2)
            patch.setattr(scanner, "_THREAD_WORDS", 2)
            patch.setattr(phrases, "_SHARD_PAIRS", 1000)
        yield


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 61)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
