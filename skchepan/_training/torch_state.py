"""The device, and the global state of torch while we train."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


def check_device(name: Any) -> torch.device:
    """Return a device that can really be used."""
    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:  # torch raises a different type for each kind of missing back end.
        raise ValueError(
            f"device={name!r} is not available ({str(error).splitlines()[0]}). "
            "Use device='cpu', or install a build of torch for that device."
        ) from error
    return torch.device(name)


@contextmanager
def training_state() -> Iterator[None]:
    """Enable gradients in float32 on one thread, and restore the caller's state afterwards.

    Matrices this small gain little from threads, lose badly when cores are shared, and would
    round differently with each thread count.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        torch.set_num_threads(threads)
