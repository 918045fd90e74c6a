"""Where a network is trained."""

import re
import warnings

import torch

from choicebook.errors import InputError


def resolve_device(name: str) -> str:
    """The device asked for, or "cpu" if torch cannot use that GPU."""
    return "cpu" if _find_device_error(name) else name


def device_note(name: str) -> str:
    """A note for the reader if the device asked for cannot be had; otherwise empty."""
    if not (error := _find_device_error(name)):
        return ""
    return (
        f"This machine has no GPU that torch can use as '{name}', so the networks use the CPU. "
        f"{error}"
    )


def _find_device_error(name: str) -> str | None:
    """Why torch cannot use the device `name`, or None if it can. "cpu" makes no CUDA call."""
    if not (match := re.fullmatch(r"cpu|cuda(?::(0|[1-9]\d*))?", str(name))):
        raise InputError(f"`device` must be cpu, cuda or a numbered GPU like cuda:1, not {name!r}.")
    if name == "cpu":
        return None
    # torch also reports these failures as warnings, which would duplicate `device_note`.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if int(match[1] or 0) >= (gpu_count := torch.cuda.device_count()):
            return f"The number of GPUs that torch detects is {gpu_count}."
        try:
            # The count includes GPUs with an outdated driver or an unsupported architecture.
            # Only running a kernel detects both.
            torch.ones(1, device=name).item()
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            return f"{type(error).__name__}: {error}".splitlines()[0]
    return None
