"""No change to a stored file passes, and nothing sound is called damaged."""

import builtins
import dataclasses
import errno
import io
import os

import numpy as np
import pytest

import w2vjax
from w2vjax import Cooccurrences, Corpus, InputError, Run


def everything_in(value):
    """Plain values that `assert_equal` can compare."""
    if isinstance(value, w2vjax.Vectors):
        return list(value), value.vectors, everything_in(getattr(value, "subwords", None))
    if dataclasses.is_dataclass(value):
        return [everything_in(getattr(value, field.name)) for field in dataclasses.fields(value)]
    return value


def damaged_copies(content):
    """Flipped bits all over the file, a lost block, and cut-off ends."""
    random = np.random.default_rng(0)
    for place in np.linspace(0, len(content) - 1, 40).astype(int):
        flipped = bytearray(content)
        flipped[place] ^= 1 << random.integers(8)
        yield bytes(flipped)
    yield content[:-64] + bytes(64)
    yield from (content[:size] for size in (0, 9, len(content) // 2, len(content) - 4))


def assert_no_damage_passes(folder, read, expected):
    """A change that leaves the meaning as it was, such as one to white space, may pass."""
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        for damaged in damaged_copies(content):
            path.write_bytes(damaged)
            try:
                np.testing.assert_equal(read(), expected)
            except InputError as error:
                assert str(folder) in str(error)  # noqa: PT017
        path.unlink()
        with pytest.raises(InputError):
            read()
        path.write_bytes(content)
    np.testing.assert_equal(read(), expected)


@pytest.mark.parametrize("kind", ["run", "fasttext", "vectors", "corpus", "counts"])
def test_damage_to_what_was_saved(kind, train, unbroken, corpus, counts, tmp_path):
    value = {"corpus": corpus, "counts": counts}.get(kind, unbroken)
    if kind == "fasttext":
        value = train(model=w2vjax.FastText(vector_size=4, buckets=20))
    value.save(tmp_path)
    load = {"vectors": w2vjax.load, "corpus": Corpus.read, "counts": Cooccurrences.load}
    expected = everything_in(value.vectors if kind == "vectors" else value)
    assert_no_damage_passes(
        tmp_path, lambda: everything_in(load.get(kind, Run.load)(tmp_path)), expected
    )


def test_damage_to_a_checkpoint(train, stop, unbroken, contents, tmp_path):
    def resume():
        before = contents(tmp_path)
        try:
            run = train(output=tmp_path)
        except InputError:
            assert contents(tmp_path) == before
            raise
        for path in contents(tmp_path):
            path.unlink()
        for path, content in before.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return run.tables, run.losses

    stop(tmp_path)
    assert_no_damage_passes(tmp_path, resume, (unbroken.tables, unbroken.losses))


def test_a_checkpoint_under_another_number(train, stop, tmp_path):
    stop(tmp_path)
    (saved,) = tmp_path.glob("checkpoints/[0-9]*")
    saved.rename(saved.with_name("3"))
    with pytest.raises(InputError, match="damaged"):
        train(output=tmp_path)


def test_overwrite_gets_past_a_damaged_checkpoint(train, stop, is_unbroken, tmp_path, caplog):
    stop(tmp_path)
    next(tmp_path.rglob("*.safetensors")).write_bytes(b"")
    assert is_unbroken(train(output=tmp_path, overwrite=True))
    assert "starts again" in caplog.text


def test_a_damaged_run_is_neither_complete_nor_a_start(train, unbroken, tmp_path):
    unbroken.save(tmp_path)
    path = next(tmp_path.glob("*.safetensors"))
    row = unbroken.tables["output"][7].tobytes()
    path.write_bytes(path.read_bytes().replace(row, bytes(len(row))))
    for option in "output", "start_from":
        with pytest.raises(InputError, match="checksum"):
            train(**{option: tmp_path})


def test_an_editors_line_ends_are_no_damage(unbroken, is_unbroken, tmp_path):
    unbroken.save(tmp_path)
    path = tmp_path / "run.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert is_unbroken(tmp_path)


@pytest.mark.parametrize("name", [".json", ".safetensors"])
@pytest.mark.parametrize("code", [errno.EACCES, errno.EMFILE, errno.EIO, errno.ENOMEM])
def test_a_passing_fault_is_not_damage(name, code, train, stop, resumes, tmp_path, monkeypatch):
    def failing_open(path, *arguments, working=open, **options):
        if str(path).startswith(str(tmp_path)) and str(path).endswith(name):
            raise OSError(code, os.strerror(code))
        return working(path, *arguments, **options)

    stop(tmp_path)
    with monkeypatch.context() as patch:
        for module in builtins, io:
            patch.setattr(module, "open", failing_open)
        with pytest.raises(OSError, match=os.strerror(code)):
            train(output=tmp_path, overwrite=True)
    assert resumes(tmp_path)
