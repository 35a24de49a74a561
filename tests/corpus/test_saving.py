import shutil
from pathlib import Path

import numpy as np
import pytest

from w2vjax import InputError
from w2vjax.corpus import BREAK, Corpus

STORED = Path(__file__).parent / "version1"


@pytest.fixture
def corpus():
    return Corpus.read([["é", 2**40, "a\nb"], ["é", "é", "rare"]], min_count=1, max_vocab=3)


def test_round_trip(corpus, spell, tmp_path):
    corpus.save(tmp_path / "saved")
    Corpus.read(tmp_path / "saved").save(tmp_path / "saved", overwrite=True)
    for source in (tmp_path / "saved", [str(tmp_path / "saved")], corpus):
        again = Corpus.read(source, min_count=1)
        assert (spell(again), again.settings) == (spell(corpus), corpus.settings)
        assert (again.token_count, again.tokens_read) == (5, 6)


def test_the_first_format_still_opens(spell):
    assert spell(Corpus.read(STORED)) == [["new_york", "café"], ["café", "open"]]


def test_other_settings_or_sources_are_refused():
    with pytest.raises(InputError, match="already encoded, with min_count=1"):
        Corpus.read(STORED, min_count=2)
    with pytest.raises(InputError, match="already encoded, with known_phrases"):
        Corpus.read(STORED, known_phrases=[])
    with pytest.raises(InputError, match="on its own"):
        Corpus.read([STORED, STORED])


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("ids.int32", lambda data: data[:-4], "damaged"),
        ("ids.int32", lambda data: b"\x7f" + data[1:], "damaged"),
        ("ids.int32", lambda data: b"", "damaged"),
        ("corpus.json", lambda data: data[:-9], "damaged"),
        ("corpus.json", lambda data: data.replace(b'n": 1', b'n": 3'), "later release"),
    ],
)
def test_damage_is_noticed(tmp_path, name, change, cause):
    path = shutil.copytree(STORED, tmp_path / "saved") / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        Corpus.read(path.parent)


def test_saving_replaces_nothing_else(corpus, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"already holds notes\.txt"):
        corpus.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_fingerprint_follows_words_and_ids():
    texts = ["a b", "A, b", "b a", "a c"]
    prints = [Corpus.read([text], min_count=1).fingerprint for text in texts]
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


def test_a_corpus_made_by_hand():
    corpus = Corpus(np.array([0, 1, 0, BREAK], np.int32), ["a", "b"], np.array([2, 1]))
    assert corpus.tokens_read == 3
    assert repr(corpus) == "<Corpus tokens=3 documents=1 words=2: 'a', 'b'>"
