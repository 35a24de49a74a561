import functools

import pytest

import w2vjax


@pytest.fixture(scope="session")
def train(topics):
    """A run of four epochs that takes milliseconds."""
    documents, model = topics.documents(count=100), w2vjax.SkipGram(vector_size=8)
    return functools.partial(w2vjax.train, corpus=documents, model=model, epochs=4, workers=1)


@pytest.fixture(scope="session")
def unbroken(train):
    return train()


@pytest.fixture(scope="session")
def is_unbroken(unbroken):
    """Whether a run, or the one in a folder, has the bits of a run that nothing disturbed."""

    def compare(run):
        run = run if isinstance(run, w2vjax.Run) else w2vjax.Run.load(run)
        same_bits = run.vectors.vectors.tobytes() == unbroken.vectors.vectors.tobytes()
        return same_bits and run.losses == unbroken.losses

    return compare


@pytest.fixture
def stop(train, when_shown, ctrl_c):
    """Leaves a checkpoint in `output`, after two epochs."""

    def train_and_stop(output, **options):
        with when_shown("Epoch 2/", ctrl_c), pytest.raises(KeyboardInterrupt):
            train(output=output, **options)

    return train_and_stop


@pytest.fixture
def resumes(train, is_unbroken, when_shown):
    """Whether the run in `output` goes on from a checkpoint, to the right bits."""

    def resume(output, **options):
        with when_shown("Epoch 1/", lambda: pytest.fail("Training started again.")):
            train(output=output, **options)
        return is_unbroken(output)

    return resume


@pytest.fixture(scope="session")
def contents():
    return lambda folder: {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def corpus(topics):
    return w2vjax.Corpus.read(topics.documents(count=100))


@pytest.fixture(scope="session")
def counts(corpus):
    return w2vjax.Cooccurrences.count(corpus)
