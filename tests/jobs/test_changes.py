import itertools
import json

import numpy as np
import pytest
from scipy import stats

import w2vjax
from w2vjax import Corpus, InputError, Vectors
from w2vjax.change import halves, statistics
from w2vjax.recipes import changes as recipe
from w2vjax.vectors import Subwords, SubwordVectors
from w2vjax.vectors.search import unit_rows

SWAPS = {"a1": "b1", "b1": "a1", "c2": "$d$", "$d$": "c2"}
OPTIONS = {"tokenizer": "whitespace", "epochs": 2, "progress": False}


def test_aligning_undoes_a_rotation_although_some_words_have_moved():
    random = np.random.default_rng(0)
    rows, turn = random.normal(size=(200, 8)), stats.ortho_group.rvs(8, random_state=0)
    moved = np.vstack([random.normal(size=(20, 8)), rows[20:]])
    target, turned = Vectors(range(50, 250), rows), Vectors(range(50, 250), 3 * moved @ turn)
    aligned = turned.aligned_to(target.head(150))
    np.testing.assert_allclose(aligned.vectors[20:], 3 * rows[20:], atol=0.15)
    renamed = Vectors(map(str, target), rows)
    by_pairs = turned.aligned_to(renamed, [(x, str(x)) for x in range(70, 80)])
    np.testing.assert_allclose(by_pairs.vectors, 3 * moved, atol=1e-4)
    with pytest.raises(InputError, match="as many keys in common"):
        turned.aligned_to(renamed)


def test_unseen_words_turn_with_the_rest():
    random, turn = np.random.default_rng(0), stats.ortho_group.rvs(3, random_state=0)
    ngrams = Subwords(3, 4, 10, None, random.normal(size=(10, 3)).astype(np.float32))
    vectors = SubwordVectors("abcde", random.normal(size=(5, 3)), ngrams)
    aligned = vectors.aligned_to(Vectors("abcde", vectors.vectors @ turn))
    np.testing.assert_allclose(aligned["unseen"], vectors["unseen"] @ turn, atol=1e-5)


def test_the_two_halves_of_each_split_make_up_the_corpus(topics):
    corpus = Corpus.read(topics.documents(1000))
    blocks = halves.split_blocks(corpus, 8, np.random.default_rng(0))
    for split in itertools.batched(blocks, 2, strict=True):
        one, other = (halves.half_of(corpus, half) for half in split)
        counts = [dict(zip(x.words, x.counts, strict=True)) for x in (one, other)]
        assert [counts[0][x] + counts[1][x] for x in corpus.words] == corpus.counts.tolist()
        assert one.token_count == pytest.approx(other.token_count, rel=0.02)


def test_the_noise_is_the_spread_of_words_that_have_not_changed():
    """Half of the words are three times as noisy, and none of them may lead for that."""
    random = np.random.default_rng(0)
    truth, levels = random.normal(size=(2, 4000, 32)), np.repeat([0.5, 1.5], 2000)[:, None]
    truth[1, 10:] = truth[0, 10:]
    four = [unit_rows(truth[x] + levels * random.normal(size=(4000, 32))) for x in (0, 0, 1, 1)]
    change, noise, significant = statistics.measures(statistics.cosines(four)[None])
    for part in slice(10, 2000), slice(2000, 4000):
        assert 0.8 < np.std(change[part] / noise[part]) < 1.1
    assert significant[:10].all()
    assert significant[10:].sum() <= 2


@pytest.fixture(scope="module")
def corpora(topics):
    def lines(seed, swaps):
        documents = topics.documents(1500, topics=8, words=20, seed=seed)
        named = ([word.replace("d3", "$d$") for word in words] for words in documents)
        return [" ".join(swaps.get(word, word) for word in words) for words in named]

    return lines(0, {}), lines(1, {}), lines(1, SWAPS)


@pytest.fixture
def few_splits(monkeypatch):
    monkeypatch.setattr(recipe, "_FOLDS_UP_TO", {})


def test_swapped_words_come_first_with_both_their_neighbourhoods(corpora, tmp_path, cli):
    for name, lines in zip("ab", corpora[::2], strict=True):
        (tmp_path / name).write_text("\n".join(lines))
    flags = "--tokenizer=whitespace", "--epochs=2", "--json", f"--plot={tmp_path / 'plot.svg'}"
    rows = json.loads(cli("changes", tmp_path / "a", tmp_path / "b", *flags).stdout)
    assert len(rows) == 160
    assert {row["word"] for row in rows[:4]} == SWAPS.keys()
    assert [row["significant"] for row in rows] == [True] * 4 + [False] * 156
    (row,) = (row for row in rows if row["word"] == "a1")
    assert ({x[0] for x in row["neighbours_a"]}, row["count_a"]) == (
        {"a"},
        " ".join(corpora[0]).split().count("a1"),
    )
    assert {x[0] for x in row["neighbours_b"]} == {"b"}
    assert "$d$" in (tmp_path / "plot.svg").read_text()


def test_like_corpora_show_no_change_and_threads_make_no_difference(corpora, few_splits):
    result = w2vjax.changes(*corpora[:2], workers=1, **OPTIONS)
    assert not any(row.significant for row in result)
    assert result == w2vjax.changes(*corpora[:2], workers=3, **OPTIONS)
    assert "as 0 of 160 words are" in repr(result)
    assert result.vectors_a.most_similar(result.vectors_b["c5"])[0][0][0] == "c"


def test_refusals(corpora):
    with pytest.raises(InputError, match="The second corpus has 1,2"):
        w2vjax.changes(corpora[0], corpora[0][:1] * 101, **OPTIONS)
    with pytest.raises(InputError, match="0 words occur min_count=10 times in both"):
        w2vjax.changes(corpora[0], [line.upper() for line in corpora[1]], **OPTIONS)
