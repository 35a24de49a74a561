import os
import stat
import zipfile

import pytest

from w2vjax.errors import InputError
from w2vjax.storage.atomic import atomic_file, atomic_files
from w2vjax.storage.files import COMPRESSIONS, compressing, open_binary


def write_file(path, content, fail=False):
    with atomic_file(path) as file, compressing(file, path) as stream:
        stream.write(content)
        if fail:
            raise KeyboardInterrupt


def write_files(path, names, content, outdated=(), fail=False):
    with atomic_files(path, outdated) as folder:
        for name in names:
            (folder / name).write_text(content)
        if fail:
            raise KeyboardInterrupt


def test_an_interrupted_file_leaves_the_old_one(tmp_path):
    write_file(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt):
        write_file(tmp_path / "file", b"new", fail=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_files_are_replaced_together_or_not_at_all(tmp_path):
    write_files(tmp_path, "abc", "1")
    write_files(tmp_path, "bd", "2", outdated="c")
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, "be", "3", outdated="a", fail=True)
    (tmp_path / "z").mkdir()  # The last move fails, after the others were made.
    with pytest.raises(IsADirectoryError):
        write_files(tmp_path, "bez", "4", outdated="a")
    (tmp_path / "z").rmdir()
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"a": "1", "b": "2", "d": "2"}


def test_links_permissions_and_pipes_survive(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_file(tmp_path / "link", b"new")
    assert (tmp_path / "private").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_file(tmp_path / "pipe", b"through")
        assert pipe.read() == b"through"


@pytest.mark.parametrize("suffix", COMPRESSIONS)
@pytest.mark.parametrize("damage", [lambda content: content[:-20], lambda content: b"plain text"])
def test_a_damaged_archive_is_named(tmp_path, suffix, damage):
    path = tmp_path / f"text{suffix}"
    write_file(path, bytes(range(256)) * 9)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path.name} is cut off"), open_binary(path) as file:
        file.read()


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("text8", "words")
        archive.writestr("__MACOSX/._text8", "metadata")
    with open_binary(tmp_path / "a.zip") as file:
        assert file.read() == b"words"
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("more", "words")
    with pytest.raises(InputError, match=r"holds 2 \(text8, more\)"):
        open_binary(tmp_path / "a.zip")
