"""The files of the built-in data sets: embedded, already on this machine, or downloaded."""

import hashlib
import os
from pathlib import Path
from typing import Any

from choicebook.data.card import read_card_keys
from choicebook.errors import DataUnavailableError, InputError
from choicebook.paths import get_cache_directory

HERE = Path(__file__).parent
CONNECT_AND_READ_TIMEOUTS = (2, 30)

# What this process has read, relative to this folder; a chapter's fingerprint covers these.
used: set[str] = set()


def registry() -> dict[str, tuple[str, str]]:
    """For each downloadable file, its SHA-256 and its pinned address."""
    lines = map(str.split, (HERE / "registry.txt").read_text().splitlines())
    return {name: (checksum.removeprefix("sha256:"), url) for name, checksum, url in lines}


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def built_in_card(name: str) -> dict[str, Any]:
    used.add(f"cards/{name}.yml")
    return read_card_keys(HERE / "cards" / f"{name}.yml")


def built_in_file(name: str) -> Path:
    """The path of a data file, whose checksum is right. Downloads it if need be."""
    used.add(name)
    if name not in registry():
        return HERE / name
    expected, url = registry()[name]
    given = os.environ.get("CHOICEBOOK_DATA")
    if given and (path := Path(given) / name).exists():
        if checksum(path) != expected:
            raise InputError(
                f"{path} is damaged, or is another version: its checksum is not the pinned one. "
                f"Replace it with {url}"
            )
        return path
    return _download(name, expected, url, Path(given) if given else get_cache_directory() / "data")


def _download(name: str, expected: str, url: str, folder_to_fill: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")  # its messages would put paths into a chapter's outputs
    target = get_cache_directory() / "data" / name
    downloader = pooch.HTTPDownloader(timeout=CONNECT_AND_READ_TIMEOUTS)
    try:
        # pooch writes to a temporary file, and moves it into place only if the checksum is right.
        return Path(pooch.retrieve(url, expected, target.name, target.parent, None, downloader))
    except OSError as error:
        trouble = f"it could not be downloaded ({type(error).__name__})"
    except ValueError:
        trouble = "the download was damaged (its checksum is wrong) and has been discarded"
    raise DataUnavailableError(
        f"{name} is not on this machine, and {trouble}.\n"
        f"Try again, or fetch {url}\nand put it at {folder_to_fill / name}\n"
        "The embedded data sets need no network: try 'simulated_diary'."
    )
