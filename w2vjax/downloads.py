"""Public files that are fetched once, checked against a pinned checksum and cached."""

import logging
import sys
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.host import cache_folder


def download(url: str, sha256: str, name: str) -> Path:
    """The file `name` in the user's cache folder, or in W2VJAX_CACHE, fetched if need be."""
    import pooch

    path = cache_folder() / name
    if not path.exists():
        logging.getLogger(__name__).info("Downloading %s to %s", url, path)
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty())
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except OSError as error:
        raise InputError(
            f"Cannot download {url} ({error}). Check the network, or copy the file to {path}."
        ) from error
    except ValueError as error:
        raise InputError(
            f"The download of {url} has the wrong checksum, so it was discarded. "
            f"Try again, or copy the file whose SHA-256 is {sha256} to {path}."
        ) from error
    return path
