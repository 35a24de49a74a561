"""Mistakes get one clear error, before any work, and lose nothing."""

import dataclasses

import pytest

import w2vjax
from w2vjax import FastText, Gaussian, GloVe, InputError, SkipGram, TrainingError


def never_read():
    pytest.fail("The corpus was read.")
    yield


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (SkipGram, {"negative": 0}, "negative must be at least 1"),
        (SkipGram, {"window": 0}, "window must be at least 1"),
        (SkipGram, {"window": 2.5}, "window must be a whole number"),
        (SkipGram, {"vector_size": True}, "vector_size must be a whole number"),
        (SkipGram, {"vector_size": 10**6}, "vector_size must be at most"),
        (SkipGram, {"learning_rate": float("nan")}, "learning_rate must be a finite number"),
        (SkipGram, {"learning_rate": 0}, "learning_rate must be above 0"),
        (SkipGram, {"loss": "softmax"}, "'negative' or 'hierarchical'"),
        (SkipGram, {"loss": "hierarchical", "negative": 9}, "negative has no effect"),
        (FastText, {"min_n": 7}, "min_n"),
        (Gaussian, {"min_variance": 9}, "min_variance"),
        (GloVe, {"filter_gamma": 10}, "filter_gamma has no effect without filter_words"),
    ],
)
def test_bad_models(kind, settings, message):
    with pytest.raises(InputError, match=message):
        kind(**settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs must be at least 1"),
        ({"model": SkipGram}, "must be an instance"),
        ({"window": 3}, r"SkipGram\(window=...\)"),
        ({"epoch": 3}, "epoch is not a setting"),
        ({"memory_limit": "lots"}, "such as 4G"),
        ({"devices": 99}, "JAX finds 4"),
        ({"freeze": True}, "without start_from"),
        ({"start_from": 3}, "start_from must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        w2vjax.train(never_read(), **options)


@pytest.mark.parametrize("model", [SkipGram(), GloVe()])
def test_documents_of_one_word(model):
    with pytest.raises(InputError, match="No document holds two words"):
        w2vjax.train(["red", "green"] * 9, model)


def test_a_sample_that_leaves_nothing():
    with pytest.raises(InputError, match="Raise sample"):
        w2vjax.train(["red green"] * 9, SkipGram(sample=1e-15))


def test_fasttext_on_ids():
    with pytest.raises(InputError, match="words made of letters"):
        w2vjax.train([[1, 2]] * 9, FastText())


def test_tables_that_cannot_fit(topics):
    model = SkipGram(vector_size=10_000)
    with pytest.raises(InputError, match=r"tables needs .* memory_limit \(400 MB\).* vector_size"):
        w2vjax.train(topics.documents(words=800), model, min_count=1, memory_limit="400M")


@pytest.mark.parametrize("devices", [None, 1], ids=["kernel", "xla"])
@pytest.mark.parametrize("rate", [1e4, 1e30])
def test_a_run_that_diverges_saves_nothing(rate, devices, topics, tmp_path):
    with pytest.raises(TrainingError, match="Lower learning_rate"):
        w2vjax.train(
            topics.documents(),
            SkipGram(learning_rate=rate),
            epochs=1,
            devices=devices,
            output=tmp_path,
        )
    assert not list(tmp_path.iterdir())


def test_a_gradient_that_is_not_finite_is_noticed(topics):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Root(Gaussian):
        def objective(self, rows, batch):
            return ((0 * rows["input"]) ** 0.5).sum(), (batch["input"] >= 0).sum()

    with pytest.raises(TrainingError, match="not finite"):
        w2vjax.train(topics.documents(), Root(vector_size=2), epochs=1)


@pytest.mark.parametrize("name", ["thesis.txt", "checkpoints/model.pt"])
def test_a_folder_that_holds_something_else(name, topics, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("years of work")
    with pytest.raises(InputError, match="another"):
        w2vjax.train(topics.documents(), output=tmp_path)
    assert (tmp_path / name).read_text() == "years of work"


def test_a_finished_run_is_returned_or_refused_but_never_changed(topics, tmp_path, capsys):
    def snapshot():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.iterdir()}

    first = w2vjax.train(topics.documents(), epochs=1, output=tmp_path)
    before = snapshot()
    again = w2vjax.train(topics.documents(), epochs=1, workers=1, output=tmp_path)
    assert "already complete" in capsys.readouterr().err
    assert again.losses == first.losses
    with pytest.raises(InputError, match="finished run with epochs=1, not 2"):
        w2vjax.train(topics.documents(), epochs=2, output=tmp_path)
    with pytest.raises(InputError, match="finished run with another corpus"):
        w2vjax.train(topics.documents(seed=1), epochs=1, output=tmp_path)
    assert snapshot() == before
    w2vjax.train(topics.documents(), epochs=2, output=tmp_path, overwrite=True)
    assert len(w2vjax.Run.load(tmp_path).losses) == 2
