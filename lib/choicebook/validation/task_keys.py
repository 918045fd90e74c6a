"""Cache keys. A task gets one only if all its inputs are known.

Pickle names a function or class without its contents. Here an installed package counts by its
version, and all other code (this library, a notebook, a user's module) by its bytecode and by
every value that it refers to.
"""

import builtins
import dis
import hashlib
import inspect
import io
import os
import pickle
import pkgutil
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import ContextDecorator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from choicebook.data import files

# Packages that compute from their arguments, apart from the names in _READERS. Any other package
# may read the environment, a database or the network.
_PURE_PACKAGES = frozenset(
    """abc bisect builtins cmath collections contextlib copy copyreg dataclasses datetime decimal
    enum fractions functools heapq itertools logging math numbers operator random re reprlib
    statistics string thread time types typing warnings zoneinfo
    captum dateutil formulaic numpy pandas scipy sklearn statsmodels torch xgboost""".split()  # noqa: SIM905
)
# Attributes that read a file in compiled code, or evaluate a string in the caller's namespace.
_READER_ATTRIBUTES = re.compile(
    r"read_\w+|load_model|from_file|Booster|\w*DMatrix|ExcelFile|HDFStore|from_formula|model_matrix"
)
_READERS = re.compile(
    r"open|input|eval|exec|globals|__import__|load\w*|fetch_\w+|genfromtxt|fromfile|memmap|"
    + _READER_ATTRIBUTES.pattern
)
_BASE_PACKAGES = {"sys", "numpy", "pandas", "scipy"}  # the others call these
_HEAP_TYPE_FLAG = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_PLAIN_TYPES = {type(None), bool, int, float, str, bytes, tuple, list, dict}
_TABLE_TYPES = pd.DataFrame, pd.Series, pd.Index, pd.api.extensions.ExtensionArray
_IGNORED_MEMBERS = re.compile(
    r"__(annotat\w+|classdictcell|dataclass_params|doc|firstlineno|orig_bases|parameters"
    r"|slotnames|static_attributes|type_params|wrapped)__|_abc_impl"
)
_IGNORED_DESCRIPTORS = {"getset_descriptor", "member_descriptor", "_tuplegetter", "RequestMethod"}

_package_files: dict[str, tuple[list[Any], str]] = {}  # modification times and digest, at first use


@dataclass(frozen=True)
class TaskKey:
    """The identity of a task."""

    digest: str | None  # None if an input is unknown
    reason: str  # why `digest` is None
    manifest: dict[str, str]  # a digest or version for each name that a worker imports itself


@dataclass
class _Node:
    """One value, function or class, apart from the functions and classes that it refers to."""

    digest: str = ""
    definitions: list[Any] = field(default_factory=list)  # not importable, so sent by value
    imports: set[str] = field(default_factory=set)  # "package", "package/" or "module:name"
    reasons: list[str] = field(default_factory=list)

    def merge_dependencies(self, other: _Node) -> None:
        self.imports |= other.imports
        self.reasons += other.reasons


class TaskHasher:
    """Digests tasks. It memoizes the tables and code that they share, so use one for each batch."""

    def __init__(self) -> None:
        self._nodes: dict[int, tuple[Any, _Node]] = {}  # holding the value keeps its id unique
        self._imports: dict[str, _Node] = {}

    def compute_key(self, task: Any) -> TaskKey:
        root = self._digest_graph([task])
        manifest: dict[str, str] = {}
        while names := (root.imports | _BASE_PACKAGES) - manifest.keys():
            for name in sorted(names):
                node = self._digest_import(name)
                manifest[name] = node.digest
                root.merge_dependencies(node)
        if root.reasons:
            return TaskKey(None, root.reasons[0], manifest)
        return TaskKey(_digest_repr([root.digest, sorted(manifest.items())]), "", manifest)

    def find_mismatches(self, manifest: Mapping[str, str]) -> list[str]:
        """Return the names in another process's `manifest` that differ in this process."""
        return [name for name in manifest if self._digest_import(name).digest != manifest[name]]

    def _digest_import(self, name: str) -> _Node:
        if name not in self._imports:
            try:
                if ":" in name:
                    node = self._digest_graph(pkgutil.resolve_name(name))
                elif name.endswith("/"):
                    node = _digest_package_files(name.removesuffix("/"))
                else:
                    node = _Node(_get_version(name))
            except ImportError, AttributeError, ValueError:
                node = _Node(reasons=[f"`{name}` cannot be imported"])
            self._imports[name] = node
        return self._imports[name]

    def _digest_graph(self, root: Any) -> _Node:
        """Digest `root` with the definitions that it reaches, which may refer to each other."""
        graph, queue, indices, parts = _Node(), [root], {id(root): 0}, []
        for value in queue:  # grows during the loop
            node = self.digest_node(value)
            graph.merge_dependencies(node)
            for definition in node.definitions:
                if indices.setdefault(id(definition), len(queue)) == len(queue):
                    queue.append(definition)
            parts.append((node.digest, [indices[id(child)] for child in node.definitions]))
        graph.digest = _digest_repr(parts)
        return graph

    def digest_node(self, value: Any) -> _Node:
        if id(value) not in self._nodes:
            self._nodes[id(value)] = value, _NodePickler(self, value).digest()
        return self._nodes[id(value)][1]


def compute_task_keys(tasks: Sequence[Any]) -> list[TaskKey]:
    """Return the key of each task."""
    return list(map(TaskHasher().compute_key, tasks))


class _NodePickler(pickle.Pickler):
    def __init__(self, hasher: TaskHasher, value: Any) -> None:
        self._stream = io.BytesIO()
        super().__init__(self._stream)
        self.fast = True  # no memo, whose contents depend on which equal objects are identical
        self._hasher, self._value, self._node = hasher, value, _Node()
        self._subject, self._is_library = "the task", False

    def digest(self) -> _Node:
        value = self._value
        try:
            if _is_table(value):
                value = _describe_table(value)
            elif isinstance(value, FunctionType | type) and not (
                _is_installed(value.__module__) and _is_importable(value)
            ):
                self._subject = f"`{value.__qualname__}`"
                if isinstance(value, type):
                    self._is_library = value.__module__.startswith("choicebook.")
                    value = self._describe_class(value)
                else:
                    value = self._describe_function(value)
            self.dump(value)
        except Exception as error:  # an object's __reduce__ may raise any type
            self._node.reasons.append(f"{self._subject} holds a value with no digest ({error})")
        self._node.digest = hashlib.sha256(self._stream.getvalue()).hexdigest()
        return self._node

    def persistent_id(self, item: Any) -> Any:
        if type(item) in _PLAIN_TYPES:
            return None
        if isinstance(item, FunctionType | type):
            return self._identify_definition(item)
        if isinstance(item, CodeType):
            return _describe_code(item)
        if isinstance(item, ModuleType):
            if not _is_installed(item.__name__):
                self._refuse(f"uses the module `{item.__name__}` as a value")
            self._check_installed(item.__name__, "")
            return item.__name__
        if _is_table(item):
            table = self._hasher.digest_node(item)
            self._node.merge_dependencies(table)
            self._node.definitions += table.definitions
            return table.digest
        if item is files.used or item is np.random.mtrand._rand:  # differ in each process
            return type(item).__name__
        if type(item) in (set, frozenset):
            return sorted(item, key=repr)
        if type(item).__module__ == "formulaic.parser.types.term":
            return item.factors  # a term also holds its hash, which differs in each process
        if isinstance(item, ContextDecorator) and hasattr(item, "gen"):  # from @contextmanager
            return [vars(item)[name] for name in ("func", "args", "kwds")]
        if hasattr(item, "cache_info"):
            self._refuse(f"calls the memoized function `{item.__name__}`")
            return [item.__wrapped__]
        if (torch := sys.modules.get("torch")) and isinstance(item, torch.Tensor):
            # Its pickle holds a memory address.
            return type(item), item.requires_grad, item.device, item.detach().cpu().numpy()
        if inspect.ismethod(item):
            self._check_attribute(item.__name__)
        elif inspect.isroutine(item) and not inspect.isfunction(getattr(type(item), "__get__", 0)):
            module = getattr(item, "__module__", None) or "builtins"
            if not _is_installed(module):
                self._refuse(f"calls compiled code in `{module}`")
            self._check_installed(module, getattr(item, "__name__", ""))
        else:
            self._identify_definition(type(item))
            self._check_file_parameters(item)
        return None

    def _identify_definition(self, definition: Any) -> str:
        module, name = definition.__module__, definition.__qualname__
        if (module, name) == ("choicebook.validation.tasks", "run_tasks"):
            self._node.reasons.append("the task starts other tasks")
        elif not _is_importable(definition) and not _is_static_type(definition):
            self._node.definitions.append(definition)
        elif not _is_installed(module):
            self._node.imports.add(f"{module}:{name}")
        elif hasattr(definition, "fit") and not _is_pure(module):  # another package's estimator
            self._node.imports.add(f"{module.partition('.')[0]}/")
        else:
            self._check_installed(module, name)
        return f"{module}:{name}"

    def _check_installed(self, module: str, name: str) -> None:
        package = module.partition(".")[0]
        if package not in sys.stdlib_module_names and _is_installed(package):
            self._node.imports.add(package)
        if not _is_pure(module) or _READERS.fullmatch(name):
            self._refuse(f"uses `{f'{package}.{name}'.strip('.')}`")

    def _check_attribute(self, name: str) -> None:
        if _READER_ATTRIBUTES.fullmatch(name):
            self._refuse(f"uses `{name}`")

    def _check_file_parameters(self, item: Any) -> None:
        """Compiled code in another package's estimator could open a path without an audit event."""
        module = type(item).__module__
        if hasattr(type(item), "get_params") and _is_installed(module) and not _is_pure(module):
            for name, value in item.get_params(deep=False).items():
                if isinstance(value, str) and os.path.isfile(value):
                    self._refuse(f"has a file as its parameter `{name}`")

    def _refuse(self, action: str) -> None:
        # The library reads only files, and workers.py detects those when they are opened.
        if not self._is_library:
            self._node.reasons.append(f"{self._subject} {action}")

    def _describe_class(self, cls: type) -> Any:
        module_file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ".py"
        if module_file.endswith((".so", ".pyd")) and not _is_installed(cls.__module__):
            self._refuse("is compiled code")
        members: dict[str, Any] = {}
        for name, member in sorted(vars(cls).items()):
            if _IGNORED_MEMBERS.fullmatch(name) or type(member).__name__ in _IGNORED_DESCRIPTORS:
                continue
            if name == "__dataclass_fields__":
                member = [(key, dict(value.metadata)) for key, value in member.items()]
            elif isinstance(member, property):
                member = "property", member.fget, member.fset, member.fdel
            elif isinstance(member, cached_property):
                member = "cached_property", member.func
            elif isinstance(member, staticmethod | classmethod):
                member = type(member), member.__func__
            members[name] = member
        return type(cls), cls.__bases__, members

    def _describe_function(self, function: Any) -> Any:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        attributes = {k: v for k, v in vars(function).items() if not k.startswith("__")}
        state = function.__code__, function.__defaults__, function.__kwdefaults__, closure
        module = function.__globals__.get("__name__", "")
        self._is_library = module.startswith("choicebook.")
        if _is_installed(module):  # a decorator's wrapper
            self._check_installed(module, function.__name__)
            return module, state, attributes
        references = {}
        for operation, name, *path in _find_references(function.__code__):
            if operation == "import":
                if not _is_pure(name) or any(map(_READERS.fullmatch, path)):
                    self._refuse(f"imports from `{name or '.'}` when it is called")
                elif not self._is_library:
                    self._node.imports.add(name.partition(".")[0])
            elif operation == "attribute":
                self._check_attribute(name)
            elif operation == "expression":
                self._refuse(f"calls `{name}` with an expression that may name a variable")
            elif name in function.__globals__ or hasattr(builtins, name):
                value = function.__globals__.get(name, getattr(builtins, name, None))
                references[name, *path] = self._follow_attributes(value, path)
        return state, attributes, references

    def _follow_attributes(self, value: Any, path: list[str]) -> Any:
        """Resolve `value.a.b` through modules, so that only the member in use counts."""
        if type(value) is LazyImportType:
            value = value.resolve()
        for index, name in enumerate(path):
            if not isinstance(value, ModuleType):
                break
            if _is_installed(value.__name__):
                member: Any = value
                for attribute in path[index:]:
                    member = getattr(member, attribute, None)
                if isinstance(member, type) and hasattr(member, "fit"):  # an estimator
                    return member
                for attribute in path:
                    self._check_installed(value.__name__, attribute)
                return value.__name__
            module, value = value, getattr(value, name)
            if not isinstance(value, ModuleType):
                self._node.imports.add(f"{module.__name__}:{name}")
                return module.__name__
        return value


@cache
def _find_references(code: CodeType) -> tuple[list[str], ...]:
    """Return [operation, name, *attributes] for each use of a name outside the function."""
    references: list[list[str]] = []
    current: list[str] = []
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            references.append(current := ["global", name])
        elif instruction.opname == "IMPORT_NAME":
            references.append(current := ["import", name])
        elif instruction.opname in ("LOAD_ATTR", "IMPORT_FROM"):
            current.append(name)
            references.append(["attribute", name])
            if name in ("eval", "query") and not _is_closed_call(instructions[index + 1 :]):
                references.append(["expression", name])
        else:
            current = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            references += _find_references(constant)
    return tuple(references)


def _is_closed_call(instructions: list[dis.Instruction]) -> bool:
    """Whether a call's arguments are constants, without pandas' "@variable" syntax."""
    for instruction in instructions:
        if instruction.opname != "LOAD_CONST" or "@" in str(instruction.argval):
            return instruction.opname in ("CALL", "CALL_KW")
    return False


def _describe_code(code: CodeType) -> Any:
    constants = code.co_consts[bool(code.co_flags & inspect.CO_HAS_DOCSTRING) :]
    signature = code.co_varnames, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    return code.co_code, code.co_names, constants, code.co_exceptiontable, code.co_flags, signature


def _is_table(value: Any) -> bool:
    return type(value) is np.ndarray or (
        isinstance(value, _TABLE_TYPES) and type(value).__module__.startswith("pandas")
    )


def _describe_table(table: Any) -> Any:
    """Return a table's contents, independent of their layout in memory."""
    match table:
        case np.ndarray():
            content = table.tolist() if table.dtype.hasobject else table.tobytes()
            return str(table.dtype), table.shape, content
        case pd.DataFrame():
            arrays = [column.array for _, column in table.items()]
            return table.columns, table.index, table.attrs, arrays
        case pd.Series():
            return table.name, table.index, table.attrs, table.array
        case pd.MultiIndex():
            return list(table.names), list(table.levels), list(table.codes)
        case pd.Index():
            return table.name, table.array
        case pd.Categorical():
            return table.categories, table.ordered, table.codes
        case pd.arrays.NumpyExtensionArray() if not isinstance(table.dtype, pd.StringDtype):
            return [np.asarray(table)]
        case pd.arrays.DatetimeArray() | pd.arrays.TimedeltaArray():
            return str(table.dtype), table.asi8
    codes, values = table.factorize()
    return repr(table.dtype), codes, values.to_numpy(object)


def _is_installed(module_name: str | None) -> bool:
    """Whether a module belongs to Python or to an installed package other than this library."""
    package = (module_name or "").partition(".")[0]
    module = sys.modules.get(package)
    path = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    if package in sys.stdlib_module_names:
        return not path.endswith(".py") or path.startswith(os.path.dirname(os.__file__))
    is_in_site = "site-packages" in path or "dist-packages" in path
    return is_in_site and package not in ("__main__", "choicebook")


def _is_pure(module_name: str) -> bool:
    # A leading underscore marks the C implementation, as in _functools.
    package = module_name.partition(".")[0].lstrip("_")
    return package in _PURE_PACKAGES and not module_name.startswith("statsmodels.formula")


def _is_importable(definition: Any) -> bool:
    value: Any = sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        value = getattr(value, name, None)
    return value is definition and definition.__module__ != "__main__"


def _is_static_type(definition: Any) -> bool:
    """Whether `definition` is a type compiled into Python or an extension, such as NoneType."""
    return isinstance(definition, type) and not definition.__flags__ & _HEAP_TYPE_FLAG


def _get_version(package: str) -> str:
    """Return the version that this process has loaded, which may no longer be the one on disk."""
    if package == "sys":
        return "{}.{}".format(*sys.version_info)
    return str(getattr(import_module(package), "__version__", ""))


def _digest_package_files(package: str) -> _Node:
    """Digest a package's files, since one installed from a directory can change at one version."""
    module = import_module(package)
    paths = [path for root in getattr(module, "__path__", ()) for path in Path(root).rglob("*")]
    paths = sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")
    paths = paths or [Path(module.__file__ or "")]
    times = [(path, path.stat().st_mtime_ns) for path in paths]
    if package not in _package_files:
        _package_files[package] = times, _digest_repr(list(map(files.checksum, paths)))
    initial_times, digest = _package_files[package]
    if times != initial_times:  # this process may hold either version
        return _Node(reasons=[f"the package `{package}` changed since Python started"])
    return _Node(digest)


def _digest_repr(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
