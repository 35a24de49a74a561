"""Lets Matplotlib start where it cannot keep its list of fonts. Import this before Matplotlib."""

import importlib
import os
import sys

from w2vjax.caching.folders import make_trusted, user_folders


def _start_matplotlib() -> None:
    try:
        importlib.import_module("matplotlib.font_manager")
    except (OSError, RuntimeError):  # It has no folder to write, or finds no home.
        folder = next(filter(make_trusted, user_folders("matplotlib")), None)
        if folder is None:
            raise
        os.environ["MPLCONFIGDIR"] = str(folder)
        for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
            del sys.modules[name]  # They belong to the import that failed.
        importlib.import_module("matplotlib.font_manager")


_start_matplotlib()
