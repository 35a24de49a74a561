import contextlib
import functools
import io
import os
import signal
import subprocess
import sys

import hypothesis
import numpy as np
import pytest

# Set before JAX is imported. The suite runs on the CPU, as four devices, on any machine.
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """The quick suite's programs take longer to optimise than to run. The slow suite's do not."""
    if config.getoption("markexpr") == "not slow":
        os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")


@pytest.fixture(scope="session")
def cli():
    """Runs the `w2vjax` command. No run, failed or not, may end in a traceback."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "w2vjax", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def gensim():
    return pytest.importorskip("gensim", reason="gensim has no build for this Python.")


@pytest.fixture(scope="session")
def datapath(gensim):
    """The path of one of the files that gensim is tested on."""
    return pytest.importorskip("gensim.test.utils").datapath


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["W2VJAX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def when_shown():
    """Calls `action` once, when `text` appears on standard error. Yields all that is shown."""

    def watch(text, action):
        class Watched(io.StringIO):
            def write(self, message):
                is_first = text in message and text not in self.getvalue()
                super().write(message)
                if is_first:
                    action()

        return contextlib.redirect_stderr(Watched())

    return watch


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    yield functools.partial(signal.raise_signal, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


class Topics:
    """Documents that each draw on one topic. A word's first letter is its topic."""

    @staticmethod
    def documents(count=400, length=12, topics=4, words=10, seed=0):
        random = np.random.default_rng(seed)
        return [
            [f"{chr(ord('a') + topic)}{word}" for word in random.integers(words, size=length)]
            for topic in random.integers(topics, size=count)
        ]

    @staticmethod
    def purity(vectors, words=None):
        """The share of the words' three nearest neighbours that have their topic."""
        words = words or [word for word in vectors.index_to_key if word[-1].isdigit()]
        pairs = [(word, near) for word in words for near, _ in vectors.most_similar(word, topn=3)]
        return np.mean([word[0] == near[0] for word, near in pairs])


@pytest.fixture(scope="session")
def topics():
    return Topics


@pytest.fixture(scope="session")
def topic_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("topics") / "topics.txt"
    path.write_text("".join(" ".join(document) + "\n" for document in Topics.documents()))
    return path
