"""A digest of Python source that ignores edits which cannot change a result."""

import ast
import hashlib
import json
from functools import cache
from typing import Any

_TYPING_MODULES = {"collections.abc", "numpy.typing", "typing"}
_FIELD_MARKERS = {"ClassVar", "InitVar", "KW_ONLY"}  # dataclasses reads these annotations


@cache
def digest_source(source: str, ignore_text: bool = True) -> tuple[str, tuple[tuple[str, str], ...]]:
    """Return the digest, and for each fragment of an omitted error message, that message's digest.

    Comments, docstrings, layout and line endings never count. With `ignore_text`, nor do
    annotations and the text of errors.
    """
    try:
        tree = ast.parse(source)
    except SyntaxError:  # IPython's magics
        return digest(source.splitlines()), ()
    stripper = _TextStripper()
    return digest(_serialize(stripper.visit(tree) if ignore_text else tree)), (*stripper.messages,)


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


class _TextStripper(ast.NodeTransformer):
    def __init__(self) -> None:
        self.messages: list[tuple[str, str]] = []

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """Drop the imports that only annotations used."""
        self.generic_visit(node)
        used_names = {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
        for statement in list(node.body):
            if isinstance(statement, ast.ImportFrom) and statement.module in _TYPING_MODULES:
                statement.names = [a for a in statement.names if (a.asname or a.name) in used_names]
                if not statement.names:
                    node.body.remove(statement)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns, node.type_params = None, []
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """In a class body, an annotated name is a field, whatever its type."""
        for index, statement in enumerate(node.body):
            if isinstance(statement, ast.AnnAssign):
                annotation = ast.unparse(statement.annotation)
                markers = [ast.Name(name) for name in sorted(_FIELD_MARKERS) if name in annotation]
                node.body[index] = ast.Expr(
                    ast.List([statement.target, *markers, *filter(None, [statement.value])])
                )
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.generic_visit(ast.Assign([node.target], node.value))

    def visit_TypeAlias(self, node: ast.TypeAlias) -> None:
        return None

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if getattr(node.test, "id", "") == "TYPE_CHECKING" else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args = list(map(self._strip_message, node.exc.args))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Assert(node.test)

    def _strip_message(self, node: ast.expr) -> ast.expr:
        """Replace an expression that contains prose. A string of one word may be a code."""
        constants = [child.value for child in ast.walk(node) if isinstance(child, ast.Constant)]
        fragments = [text for text in constants if isinstance(text, str) and " " in text]
        self.messages += [(text.strip(), digest(_serialize(node))) for text in fragments]
        return ast.Constant(...) if fragments else node


def _serialize(node: Any) -> Any:
    if isinstance(node, list):
        return [_serialize(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", *map(_serialize, node.values)]
    if isinstance(node, ast.AST):
        # Empty fields are left out, since new Pythons add them. `lazy` changes no result.
        fields = {
            name: _serialize(value)
            for name, value in ast.iter_fields(node)
            if value not in (None, []) and name != "is_lazy"
        }
        return [type(node).__name__, fields]
    return node


def _is_docstring(node: Any) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False
