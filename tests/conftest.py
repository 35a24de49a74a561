import subprocess
import sys

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cli():
    """Runs the `w2vjax` command. No run, failed or not, may end in a traceback."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "w2vjax", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
