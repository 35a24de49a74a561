import collections
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vjax
from w2vjax import Doc2Vec, InputError
from w2vjax.corpus import make_tokenizer
from w2vjax.models import Context
from w2vjax.options import Training
from w2vjax.vectors.search import unit_rows

TEXTS = ["Red fox, red hen.", "", "?!", "rare", "Hen\r\nand fox", None]
WORDS = [["red", "fox", "red", "hen"], [], [], [], ["hen", "fox"], []]


def documents(corpus):
    parts = np.split(corpus.ids, corpus.ends + 1)[:-1]
    return {
        key: [corpus.words[x] for x in y[:-1]] for key, y in zip(corpus.keys, parts, strict=True)
    }


def read(source, *ids, **options):
    return documents(Doc2Vec().read(source, *ids, min_count=2, **options))


def test_every_document_keeps_its_id(tmp_path):
    names = ["A 1", "a 1", "007", "7", "é", "z"]
    expected, frame = (
        dict(zip(names, WORDS, strict=True)),
        pd.DataFrame({"id": names, "text": TEXTS}),
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in frame, tmp_path / "a.csv", tmp_path / "a.parquet":
        assert read(source, id_column="id") == expected
        assert read(source) == dict(enumerate(WORDS))
    assert read(iter(TEXTS), np.array(names)) == read(frame.text, frame.id) == expected
    assert read(dict(zip(names, frame.text.fillna(""), strict=True))) == expected
    tagged = collections.namedtuple("TaggedDocument", "words tags")
    assert read([tagged(words, [name]) for name, words in expected.items()]) == expected


@pytest.mark.parametrize(("ending", "last"), [("\n", ""), ("\r\n", "\r\n"), ("\r", "\r")])
def test_one_file_has_a_document_on_each_line(ending, last, tmp_path):
    (tmp_path / "a.txt").write_text(ending.join(["", "a b", " ", "b a"]) + last, newline="")
    assert read(tmp_path / "a.txt") == {0: [], 1: ["a", "b"], 2: [], 3: ["b", "a"]}


def test_several_files_are_a_document_each(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, text in {"1.txt": "a\nb\n", "2.txt": "", "sub/3": "b a"}.items():
        (tmp_path / name).write_text(text)
    assert read(tmp_path) == {"1.txt": ["a", "b"], "2.txt": [], "sub/3": ["b", "a"]}
    assert Doc2Vec().read([tmp_path / "sub", tmp_path / "1.txt"], min_count=1).keys == [
        str(tmp_path / name) for name in ("sub/3", "1.txt")
    ]
    assert read(tmp_path, per_file=False) == {0: ["a"], 1: ["b"], 2: ["b", "a"]}


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 2, 3, 4, 5, 2], "Documents 2 and 6 both have the id 2"),
        ([1, 2], "There are 2 ids, but more texts"),
        ([1, None, 3, 4, 5, 6], "Document 2 has no id"),
        ("abcdef", "ids is a list"),
    ],
)
def test_bad_ids_are_refused(ids, message):
    with pytest.raises(InputError, match=message):
        read(TEXTS, ids)


def test_an_epoch_pairs_each_token_with_its_own_document():
    lengths = np.random.default_rng(0).choice([0, 1, 2, 30, 900], 400)
    model = Doc2Vec(sample=0)
    corpus = model.read([[number] * length for number, length in enumerate(lengths)], min_count=1)
    sampler, seen = model.batches(corpus, Context(Training(), {})), np.zeros(400, int)
    assert sampler.chunks > 1
    for chunk in (sampler.chunk(0, index) for index in range(sampler.chunks)):
        for tile, slot in zip(*np.nonzero(chunk["paragraphs"] >= 0), strict=True):
            own = chunk["input"][tile, chunk["documents"][tile] == chunk["documents"][tile, slot]]
            assert {corpus.words[x] for x in own} == {chunk["paragraphs"][tile, slot]}
            seen[chunk["paragraphs"][tile, slot]] += len(own)
    np.testing.assert_array_equal(seen, lengths)


@pytest.fixture(scope="module")
def texts(topics):
    return [" ".join(words) for words in topics.documents(300, length=30, words=60)]


@pytest.fixture(scope="module", params=["dbow", "dm"])
def run(request, texts):
    ids = [f"{text[0]}-{number}" for number, text in enumerate(texts[:200])]
    model = Doc2Vec(form=request.param, vector_size=24)
    return w2vjax.train([*texts[:200], "?"], model, ids=[*ids, "blank"], progress=False)


def test_documents_of_a_topic_are_close_and_new_ones_find_them(run, texts, topics):
    assert topics.purity(run.vectors) > 0.98
    assert topics.purity(run.vectors.words) > 0.98
    nearest = run.vectors.most_similar_many(run.embed(texts), topn=1)
    assert [pairs[0][0][0] for pairs in nearest] == [text[0] for text in texts]
    themselves = [x[0][0] == key for x, key in zip(nearest[:200], run.vectors, strict=False)]
    assert np.mean(themselves) > 0.75
    assert not run.vectors["blank"].any()


def test_an_inferred_vector_depends_on_its_text_alone(run, texts, tmp_path):
    together = run.embed(["", *texts, "unknown"])
    assert not together[[0, -1]].any()
    run.save(tmp_path / "run")
    for vectors in (
        run.vectors,
        w2vjax.load(tmp_path / "run"),
        pickle.loads(pickle.dumps(run.vectors)),
    ):
        np.testing.assert_array_equal(vectors.infer(texts[::-7], workers=3), together[-2:0:-7])
    np.testing.assert_array_equal(run.embed([texts[0].upper()]), run.embed([texts[0].split()]))


def test_the_same_command_needs_the_same_ids(texts, tmp_path):
    def train(ids, **options):
        model = Doc2Vec(vector_size=8)
        return w2vjax.train(texts, model, ids=ids, epochs=2, progress=False, **options)

    first = train(range(300), output=tmp_path / "run", workers=1)
    np.testing.assert_array_equal(
        train(range(300), workers=3).vectors.vectors, first.vectors.vectors
    )
    with pytest.raises(InputError, match="another corpus"):
        train(range(1, 301), output=tmp_path / "run")
    with pytest.raises(InputError, match=r"call run\.embed"):
        train(range(300), start_from=first)
    with pytest.raises(InputError, match="ids has no effect without Doc2Vec"):
        w2vjax.train(texts, ids=range(300))


@pytest.fixture(scope="module")
def word_run(texts):
    corpus = [f"New York {text} café" for text in texts]
    options = {"phrases": True, "phrase_scoring": "npmi", "epochs": 1, "progress": False}
    return w2vjax.train(corpus, w2vjax.SkipGram(vector_size=8), **options)


PIECES = ["New", "YORK", "new york", "a1", "b2", "Cafe\u0301", "zzz", "\n", "\r", "\u2028", "."]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map(" ".join)))
def test_embed_is_the_weighted_mean_of_the_runs_own_tokens(word_run, batch):
    vectors, tokenize = word_run.vectors, make_tokenizer(word_run.settings)
    assert "new_york" in vectors
    expected = np.zeros((len(batch), 8))
    for row, text in zip(expected, batch, strict=True):
        for word, count in collections.Counter(
            filter(vectors.__contains__, tokenize(text))
        ).items():
            share = word_run.counts[vectors.get_index(word)] / word_run.counts.sum()
            row += count**0.5 * 0.001 / (0.001 + share) * vectors[word]
    found = word_run.embed(iter(batch))
    np.testing.assert_allclose(found, unit_rows(expected), atol=1e-5)
    np.testing.assert_array_equal(word_run.embed(batch[::-1]), found[::-1])


def test_embed_takes_a_list_and_gives_unseen_words_their_ngrams(word_run, texts):
    with pytest.raises(InputError, match="Give a list of texts"):
        word_run.embed("one text")
    model = w2vjax.FastText(vector_size=8, buckets=50)
    run = w2vjax.train(texts, model, epochs=1, progress=False)
    np.testing.assert_allclose(run.embed(["A1X"])[0], run.vectors.get_vector("a1x", True), 1e-5)


def test_the_commands(texts, tmp_path, cli):
    table, run = tmp_path / "texts.csv", tmp_path / "run"
    pd.DataFrame({"name": [f"D{x}" for x in range(300)], "body": texts}).to_csv(table, index=False)
    cli("train", "--model=doc2vec", f"--corpus={table}", "--id_column=name", f"--output={run}")
    cli("embed", run, table, "--id_column=name", f"--output={tmp_path / 'new.vec'}")
    cli("embed", run, "-", f"--output={tmp_path / 'new.npy'}", input="\n".join(texts))
    trained, written = w2vjax.load(run), w2vjax.load(tmp_path / "new.vec")
    assert written.index_to_key == trained.index_to_key == [f"D{x}" for x in range(300)]
    np.testing.assert_array_equal(written.vectors, trained.infer(texts))
    np.testing.assert_array_equal(np.load(tmp_path / "new.npy"), written.vectors)
