"""Starts JAX's devices, and tells the user of an accelerator that JAX cannot use."""

import contextlib
import importlib.util
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from w2vjax.errors import InputError

ROOT = Path("/")

_GPU, _TPU = "An NVIDIA GPU", "A TPU"
_INSTALLS = {
    _GPU: 'pip install "jax[cuda13]" (or "jax[cuda12]", for a driver before version 580)',
    _TPU: 'pip install "jax[tpu]"',
}
_NO_GPUS = ("", "-1", "NoDevFiles")  # The last is from older versions of Slurm.
_GOOGLE = "0x1ae0"
# PCI devices; Google's network cards and disks have the same vendor.
_TPU_CHIPS = {
    "0x0027",
    "0x0056",
    "0x005e",
    "0x0062",
    "0x0063",
    "0x006f",
    "0x0076",
    "0x007c",
    "0x0083",
}
_reported: set[str] = set()


def may_be_usable() -> bool:
    """Whether it is worth asking JAX, which finds accelerators only through these packages."""
    if platforms := _chosen_platforms():
        return platforms[0] != "cpu"
    return any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))


def jax_devices() -> list[Any]:
    """JAX's default devices, or the CPU's if a plugin that nobody insisted on fails to start."""
    import jax

    failure = None
    with _held_back(logging.getLogger("jax._src.xla_bridge")) as records:
        try:
            devices = jax.devices()
        except (RuntimeError, AssertionError) as error:  # It asserts that some platform started.
            failure = error
            if platforms := ",".join(_chosen_platforms()):
                raise InputError(
                    f"JAX cannot start on {platforms}{_because(error)}. Unset JAX_PLATFORMS, or "
                    f"install the plugin: {_INSTALLS[_TPU if 'tpu' in platforms else _GPU]}."
                ) from error
            devices = jax.devices("cpu")
        if devices[0].platform == "cpu" and (_has_gpu() or _has_tpu()):
            logged = (record.exc_info[1] for record in records if record.exc_info)
            warn_if_unused(failure or next(logged, None))
            records.clear()  # JAX says the same at length, and even if the GPU was hidden.
    return devices


def warn_if_unused(failure: BaseException | None = None) -> None:
    """For a run on the CPU. Warns once a process, unless the CPU was the user's choice."""
    if _chosen_platforms():
        return
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES", "all").strip() in _NO_GPUS
    unused = _GPU if not is_hidden and _has_gpu() else _TPU if _has_tpu() else None
    if unused and unused not in _reported:
        _reported.add(unused)
        logging.getLogger(__name__).warning(
            "%s is present, but training runs on the CPU, as JAX's plugin for it %s. "
            "To use it: %s. To choose the CPU, set JAX_PLATFORMS=cpu.",
            unused,
            f"failed to load{_because(failure)}" if failure else "is missing",
            _INSTALLS[unused],
        )


def _chosen_platforms() -> list[str]:
    if jax := sys.modules.get("jax"):
        chosen = jax.config.values["jax_platforms"] or jax.config.values.get("jax_platform_name")
    else:
        chosen = os.environ.get("JAX_PLATFORMS") or os.environ.get("JAX_PLATFORM_NAME")
    return chosen.split(",") if chosen else []


def _has_gpu() -> bool:
    # A job without a GPU may see the node's, but cannot open them. WSL has no such devices.
    usable = (os.access(path, os.R_OK | os.W_OK) for path in ROOT.glob("dev/nvidia[0-9]*"))
    return any(usable) or os.path.exists(ROOT / "usr/lib/wsl/lib/libcuda.so")


def _has_tpu() -> bool:
    with contextlib.suppress(OSError):
        return any(
            vendor.read_text().strip() == _GOOGLE
            and vendor.with_name("device").read_text().strip() in _TPU_CHIPS
            for vendor in ROOT.glob("sys/bus/pci/devices/*/vendor")
        )
    return False


def _because(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f" ({first_line})" if first_line else ""


@contextlib.contextmanager
def _held_back(logger: logging.Logger) -> Iterator[list[logging.LogRecord]]:
    """Collects the logger's records, and lets out those that are left if the block succeeds."""
    records: list[logging.LogRecord] = []

    def hold(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logger.addFilter(hold)
    try:
        yield records
    finally:
        logger.removeFilter(hold)
    for record in records:
        logger.handle(record)
