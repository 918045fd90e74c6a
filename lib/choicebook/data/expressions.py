"""The arithmetic and comparisons of `derive` and `keep`. Nothing here can run a card's text."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from choicebook.errors import InputError, suggestion

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TOKENS = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(&&?|\|\|?|~)""")
_LOGIC_WORDS = {"&": " and ", "|": " or ", "~": " not "}


def columns_in(expression: str) -> set[str]:
    """The columns that an expression reads."""
    return {node.id for node in ast.walk(_parse(expression)) if isinstance(node, ast.Name)}


def evaluate(expression: str, frame: pd.DataFrame) -> pd.Series:
    """A value for each row. Truth is 1 or 0, and is missing where it rests on a missing value."""
    for column in sorted(columns_in(expression) - set(frame.columns)):
        raise InputError(
            f"\"{expression}\" reads '{column}', which is no column. {suggestion(column, frame)}"
        )
    try:
        with np.errstate(all="ignore"):
            return _value(_parse(expression), frame)
    except TypeError as reason:
        raise InputError(f'cannot work out "{expression}": {reason}.') from None


def _parse(expression: str) -> ast.expr:
    quoted: dict[str, str] = {}

    def rewrite(token: re.Match[str]) -> str:
        text, column, logic = token.groups()
        if column:
            quoted[stand_in := f"_quoted_{len(quoted)}"] = column
            return stand_in
        # As in pandas' query, & and | bind more loosely than comparisons.
        return text or _LOGIC_WORDS[logic[0]]

    try:
        tree = ast.parse(_TOKENS.sub(rewrite, expression).strip(), mode="eval").body
    except SyntaxError, RecursionError, MemoryError:
        raise InputError(
            f'"{expression}" is not an expression. Compare with ==, and put a column '
            "whose name holds spaces in `backticks`."
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call | ast.Attribute | ast.Subscript | ast.Lambda):
            raise InputError(f'"{expression}": a card allows arithmetic and comparisons only.')
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


def _value(node: ast.expr, frame: pd.DataFrame) -> pd.Series:
    match node:
        case ast.Name(id=column):
            values = frame[column]
            is_category = isinstance(values.dtype, pd.CategoricalDtype)
            return values.astype(object).infer_objects() if is_category else values
        case ast.Constant(value=str() | int() | float() as constant):
            return pd.Series(constant, index=frame.index)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_number(operand, frame)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return (~_truth(_number(operand, frame))).astype(float)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)](_number(left, frame), _number(right, frame))
        case ast.BoolOp(op=op, values=parts):
            join = operator.and_ if isinstance(op, ast.And) else operator.or_
            return reduce(join, (_truth(_number(part, frame)) for part in parts)).astype(float)
        case ast.Compare(left=left, ops=ops, comparators=rights):
            links = zip([left, *rights], ops, rights, strict=False)
            return reduce(operator.and_, (_compare(*link, frame) for link in links)).astype(float)
    raise TypeError("a card allows arithmetic and comparisons only")


def _number(node: ast.expr, frame: pd.DataFrame) -> pd.Series:
    values = _value(node, frame)
    if not pd.api.types.is_numeric_dtype(values):
        raise TypeError(f"{ast.unparse(node)} is text, where a number is needed")
    return values.astype(float)


def _truth(values: pd.Series) -> pd.Series:
    return (values != 0).astype("boolean").mask(values.isna())


def _compare(left: ast.expr, op: ast.cmpop, right: ast.expr, frame: pd.DataFrame) -> pd.Series:
    if (
        isinstance(op, ast.In | ast.NotIn)
        and isinstance(right, ast.List | ast.Tuple)
        and right.elts
    ):
        among = reduce(operator.or_, (_compare(left, ast.Eq(), each, frame) for each in right.elts))
        return among if isinstance(op, ast.In) else ~among
    if type(op) not in _COMPARISONS:
        raise TypeError("compare with ==, !=, <, <=, >, >= or `in [a, b]`")
    first, second = _value(left, frame), _value(right, frame)
    numeric = [pd.api.types.is_numeric_dtype(side) for side in (first, second)]
    if numeric[0] != numeric[1]:
        raise TypeError(
            f"it compares text with a number ({ast.unparse(left)}, {ast.unparse(right)}). "
            "Expressions see the file's own values, before `labels`"
        )
    if all(pd.api.types.is_string_dtype(side) for side in (first, second)):
        first, second = first.str.casefold(), second.str.casefold()
    result = _COMPARISONS[type(op)](first, second)
    return result.astype("boolean").mask(first.isna() | second.isna())
