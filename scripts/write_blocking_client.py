"""Prints `kosyak_client/_blocking.py`. Run it with `make blocking`.

Each public method of the asyncio client gets a twin that calls it. The twins are written out,
and not made at run time, so that editors and `help()` see their true signatures.
"""

import ast
import re
from pathlib import Path

SOURCES = [f"kosyak_client/_{name}.py" for name in ("role", "seat", "host", "client")]
HEADER = '''
"""The blocking client. `make blocking` writes this file from the asyncio client: do not edit it."""

# mypy: disable-error-code="no-any-return"
from collections.abc import Callable, Generator
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._transports.mailbox import ThreadMailbox
from kosyak_client._bridge import BlockingAsyncClient, Forwarded, Twin
from kosyak_client._bridge import finish, iterate, like, twin_of
'''
REWORDINGS = {
    r"AsyncGenerator\[(.*), None\]": r"Generator[\1, None, None]",
    r"'KosyakServiceAsyncStub'": "KosyakServiceStub",
    r"@never_cut_short\s*": "",
    r"\bAnyStrategy\b": "Callable[[SeatView], str]",
    r"\bAsync(?=[A-Z])|\basync (?=def)|(?<=__)a(?=enter|exit)": "",
    r"an `async with` block": "a `with` block",
    r", for asyncio\.": ". Threads may share it.",
    r"\n\n *With asyncio,[^\"]*": "",
}
DUNDERS = ("__aenter__", "__aexit__", "__repr__")

Function = ast.FunctionDef | ast.AsyncFunctionDef


def reworded(text: str) -> str:
    for pattern, replacement in REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return text


def body_of(method: Function, roles: set[str]) -> str:
    arguments = [argument.arg for argument in method.args.args[1:]]
    arguments += [f"{argument.arg}={argument.arg}" for argument in method.args.kwonlyargs]
    passed = ", ".join(arguments)
    decorators = list(map(ast.unparse, method.decorator_list))
    match method.name:
        case _ if "overload" in decorators:
            return "..."
        case "__init__":
            return f"self._inner = BlockingAsyncClient({passed})"
        case "__aenter__":
            return "return self"
        case "connect":
            return f"return cls(cls._inner_kind._connect(ThreadMailbox, {passed}))"
    result = f"self._inner.{method.name}"
    if "property" not in decorators:
        result += f"({passed})"
    returns = ast.unparse(method.returns) if method.returns else ""
    if isinstance(method, ast.AsyncFunctionDef):
        result = f"{'iterate' if returns.startswith('AsyncGenerator') else 'finish'}({result})"
    if returns == "Self":
        return f"return like(self, {result})"
    if returns == "Self | None":
        return f"return cast(Self | None, twin_of({result}))"
    return (
        f"return twin_of({result})"
        if roles & set(re.findall(r"\w+", returns))
        else f"return {result}"
    )


def twin(kind: ast.ClassDef, roles: set[str]) -> str:
    is_role = kind.name in roles
    bases = [ast.unparse(base) for base in kind.bases]
    if is_role and not roles & {base.partition("[")[0] for base in bases}:
        bases.insert(0, "Twin")
    lines = [reworded(f"class {kind.name}({', '.join(bases)}):\n    {docstring(kind)}\n")]
    lines.append(f"    _inner_kind: ClassVar[Any] = {kind.name}" if is_role else "    _inner: Any")
    for member, after in zip(kind.body, [*kind.body[1:], None], strict=True):
        match member, after:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(text)) if name[0] != "_":
                lines += [f"    {ast.unparse(member)} = cast(Any, Forwarded())"]
                lines += [f'    """{text!s}"""']
            case (ast.FunctionDef() | ast.AsyncFunctionDef()) as method, _:
                is_constructor = method.name == "__init__" and not is_role
                if method.name[0] != "_" or method.name in DUNDERS or is_constructor:
                    lines += [
                        f"    {reworded(heading(method))}",
                        f"        {body_of(method, roles)}",
                    ]
    return "\n".join(lines)


def heading(method: Function) -> str:
    decorators = "".join(f"@{ast.unparse(name)}\n    " for name in method.decorator_list)
    returns = ast.unparse(method.returns) if method.returns else ""
    signature = f"def {method.name}({ast.unparse(method.args)}) -> {returns}:"
    return f"{decorators}{signature}\n        {docstring(method)}".rstrip()


def docstring(node: Function | ast.ClassDef) -> str:
    text = ast.get_docstring(node, clean=False)
    return f'"""{text}"""' if text else ""


nodes = [node for file in SOURCES for node in ast.parse(Path(file).read_bytes()).body]
kinds = [node for node in nodes if isinstance(node, ast.ClassDef)]
roles = {kind.name for kind in kinds} - {"AsyncClient"}
print(HEADER.strip())
# Ruff then drops the imports that are not needed.
print("from typing import Any, ClassVar, cast")
print(*(ast.unparse(node) for node in nodes if isinstance(node, ast.ImportFrom)), sep="\n")
print(*(twin(kind, roles) for kind in kinds), sep="\n")
