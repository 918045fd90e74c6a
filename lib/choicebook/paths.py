"""Where the library keeps its own files, and how it names and writes a file."""

import os
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent


def get_cache_directory() -> Path:
    """Return the directory of downloads and cached task results."""
    return Path(os.environ.get("CHOICEBOOK_CACHE") or user_cache_path("choicebook"))


def write_file_atomically(content: bytes, path: Path) -> None:
    """Replace a file in one step, so that an interruption leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid4().hex}.part")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def get_portable_path(directory: Path, path: Path) -> str:
    """Return `path` relative to `directory` if it is inside, so both can move; else absolute."""
    directory, path = (Path(os.path.abspath(each)) for each in (directory, path))
    return (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()
