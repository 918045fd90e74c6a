"""Neural choice models, in torch."""

from importlib.util import find_spec

from choicebook.errors import MissingExtraError

if _missing := [package for package in ("torch", "captum") if find_spec(package) is None]:
    raise MissingExtraError(f"The neural models need {' and '.join(_missing)}", "neural")
