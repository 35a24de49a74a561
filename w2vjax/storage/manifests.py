"""The JSON file that says what a stored folder is: its format, version, content and checksum."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xxhash

from w2vjax.errors import DamageError, InputError
from w2vjax.storage.atomic import atomic_file
from w2vjax.storage.files import StrPath, expanded
from w2vjax.system import memory

_FIRST_WITH_CHECKSUM = 2
_PARSED_BYTES = 20  # For each byte of a list of words, to parse and check it.

# What content that is not as written leads to. The system's own errors say nothing about it.
_SIGNS_OF_DAMAGE = (
    AttributeError,
    FileNotFoundError,
    LookupError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)


@dataclasses.dataclass(frozen=True)
class Manifest:
    file_name: str
    format: str | None
    version: int
    remedy: str  # For damage.

    def is_in(self, folder: StrPath) -> bool:
        return os.path.isfile(expanded(folder) / self.file_name)  # Path raises on long text.

    def write(self, folder: Path, fields: dict[str, Any], indent: int | None = None) -> None:
        content = {"format": self.format, "version": self.version, **fields}
        content["checksum"] = _checksum(content)
        with atomic_file(folder / self.file_name) as file:
            file.write(json.dumps(content, indent=indent, default=_plain).encode() + b"\n")

    def read(self, folder: Path) -> dict[str, Any]:
        """The fields of this version or an earlier one."""
        path = folder / self.file_name
        if path.exists():
            memory.require(
                _PARSED_BYTES * path.stat().st_size, f"Opening {path}", "Use fewer words."
            )
        with self.explaining_damage(path):
            content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or content.get("format") != self.format:
            raise DamageError(f"{path} is damaged, or another program wrote it. {self.remedy}")
        version = content.get("version")
        if isinstance(version, int) and version > self.version:
            raise InputError(
                f"{path} is from a later release: it has format version {version}, and this one "
                f"reads up to {self.version}. Upgrade w2vjax."
            )
        with self.explaining_damage(path):
            is_covered = "checksum" in content or content["version"] >= _FIRST_WITH_CHECKSUM
            if is_covered and content.pop("checksum") != _checksum(content):
                raise ValueError("it does not match its checksum")
        return content

    @contextlib.contextmanager
    def explaining_damage(self, path: Path) -> Iterator[None]:
        try:
            yield
        except DamageError:
            raise
        except _SIGNS_OF_DAMAGE as error:
            if isinstance(error, FileNotFoundError):
                cause = f"{Path(error.filename).name} is missing"
            else:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise DamageError(f"{path} is damaged: {cause.rstrip('.')}. {self.remedy}") from error


def _checksum(content: dict[str, Any]) -> str:
    """Of the values, so that an editor's line ends and indents make no difference."""
    return xxhash.xxh3_128_hexdigest(json.dumps(content, default=_plain).encode())


def _plain(value: Any) -> Any:
    """A note that JSON cannot hold must not cost the run that it describes."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
