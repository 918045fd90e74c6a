"""The command line. Each command imports what it needs, so that --help is instant."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib import invalidate_caches
from pathlib import Path

from choicebook.errors import InputError, MissingExtraError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="choicebook", description="Build the book, or run a chapter on your own survey."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    build = commands.add_parser("build", help="execute out-of-date chapters and render the site")
    build.add_argument("chapters", nargs="*", metavar="CHAPTER", help="execute only these")
    build.add_argument("--strict", action="store_true", help="fail if a chapter stays out of date")
    run = commands.add_parser("run", help="execute one chapter, and write its notebook and report")
    run.add_argument("chapter", metavar="CHAPTER", help="a chapter's name, or a notebook's path")
    run.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; `choicebook list CHAPTER` explains them",
    )
    run.add_argument("--out", type=Path, metavar="DIR", help="default: a new directory under runs/")
    for command in (build, run):
        command.add_argument("--preset", metavar="NAME", help="quick (no downloads) or paper")
        command.add_argument("--force", action="store_true", help="reuse no earlier result")
    card = commands.add_parser("card", help="draft a card for a survey file, or check a card")
    card.add_argument("file", type=Path, metavar="FILE", help="a survey file, or a card to check")
    card.add_argument("--out", type=Path, metavar="CARD", help="save the draft; never overwrites")
    card.add_argument("--sheet", help="the sheet of a workbook, or the data frame of an R file")
    card.add_argument("--encoding", help="of text that is not UTF-8, such as cp1252")
    fork = commands.add_parser("fork", help="make an editable copy of a chapter")
    fork.add_argument("chapter", metavar="CHAPTER")
    fork.add_argument("folder", type=Path, metavar="DIR", help="where to put it; never overwrites")
    fork.add_argument("--data", metavar="CARD", help="the card or data set that the copy runs on")
    listing = commands.add_parser("list", help="show chapters, their state and their parameters")
    listing.add_argument("chapter", nargs="?", metavar="CHAPTER")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        _run_with_extras(options)
    except (InputError, OSError) as error:
        print(f"choicebook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("choicebook: interrupted. Run the same command to resume.", file=sys.stderr)
        return 130
    return 0


def _run_with_extras(options: argparse.Namespace) -> None:
    """Under run.py, install an extra that the command turns out to need, and start again."""
    installed_extras = set()
    while True:
        try:
            return _run_command(options)
        except MissingExtraError as error:
            installer = os.environ.get("CHOICEBOOK_INSTALLER")
            if not installer or error.extra in installed_extras:
                raise
            print(f"{error.args[0]}. Adding the `{error.extra}` extra.", file=sys.stderr)
            if status := subprocess.call([sys.executable, installer, "install", error.extra]):
                sys.exit(status)
            installed_extras.add(error.extra)
            invalidate_caches()


def _run_command(options: argparse.Namespace) -> None:
    if options.command == "build":
        from choicebook.publish.build import build

        page = build(options.chapters, options.force, options.strict, options.preset)
        print(f"Open {page}")
    elif options.command == "run":
        from choicebook.publish.run import run

        given = dict(options.parameters)
        run(options.chapter, given, options.preset, options.out, options.force)
    elif options.command == "card":
        from choicebook.drafting.command import card

        card(options.file, options.out, options.encoding, options.sheet)
    elif options.command == "fork":
        from choicebook.publish.fork import fork

        fork(options.chapter, options.folder, options.data)
    else:
        from choicebook.publish.listing import list_chapters

        list_chapters(options.chapter)
