"""Public files that are fetched once, checked against a pinned checksum and cached."""

import hashlib
import itertools
import logging
import sys
from pathlib import Path

from w2vjax.caching.folders import is_trusted, make_trusted, spare_folders
from w2vjax.errors import InputError
from w2vjax.system.machine import cache_folder


def download(url: str, sha256: str, name: str) -> Path:
    """The file `name` in the cache folder, or else in a temporary one, fetched if need be."""
    usual = [cache_folder()]
    for folder in itertools.chain(usual, filter(is_trusted, spare_folders("downloads"))):
        if _sha256(folder / name) == sha256:
            return folder / name
    for folder in itertools.chain(usual, filter(make_trusted, spare_folders("downloads"))):
        try:
            return _fetch(url, sha256, folder / name)
        except OSError as error:
            failure = error
    raise InputError(
        f"There is nowhere to keep {url} ({failure}). Set W2VJAX_CACHE to a folder with room."
    ) from failure


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _fetch(url: str, sha256: str, path: Path) -> Path:
    """Raises `OSError` only if the folder is at fault."""
    import pooch
    import requests

    path.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger(__name__).info("Downloading %s to %s", url, path)
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty())
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except requests.RequestException as error:
        raise InputError(
            f"Cannot download {url} ({error}). Check the network, or copy the file to {path}."
        ) from error
    except ValueError as error:
        raise InputError(
            f"The download of {url} has the wrong checksum, so it was discarded. "
            f"Try again, or copy the file whose SHA-256 is {sha256} to {path}."
        ) from error
    return path
