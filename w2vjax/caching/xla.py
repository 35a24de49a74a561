"""Keeps XLA's programs between runs, for a launcher that asks.

JAX's own files have no checksum, are never replaced once damaged, and are never removed.
"""

import functools

from w2vjax.caching.folders import make_trusted, user_folders
from w2vjax.caching.store import Store

_PROGRAMS = 200
_LEAST_SECONDS = 0.05  # What compiles faster is not worth a file.
_is_wanted = False


def request() -> None:
    """Takes effect only if JAX is used, as JAX is slow to import."""
    global _is_wanted
    _is_wanted = True


def start_if_requested() -> None:
    """A cache that the user has set up for JAX stays as it is."""
    import jax
    from jax._src import compilation_cache

    if not _is_wanted or jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folders = functools.partial(user_folders, "programs")
    folder = next(filter(make_trusted, folders()), None)
    if folder is None:
        return
    # JAX has no public way to choose the store. Without this hook it uses its own, in `folder`.
    store = Store("xla", folders, _PROGRAMS)
    vars(compilation_cache)["get_file_cache"] = lambda path: (store, path)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", _LEAST_SECONDS)
    # XLA itself would write more files there for a GPU, beyond the store's checks.
    jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
