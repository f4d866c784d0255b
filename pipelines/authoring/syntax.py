"""Reads Python source without running it."""

import ast
import pickle
import warnings

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(source: str) -> ast.Module | None:
    """None if this Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def behaviour(node: ast.AST) -> str:
    """The same for code that differs only in comments, docstrings, signatures' types and layout."""
    for part in ast.walk(bare := pickle.loads(pickle.dumps(node))):  # many times quicker than `deepcopy`
        if isinstance(part, Function | ast.ClassDef | ast.Module) and ast.get_docstring(part) is not None:
            del part.body[0]
        if isinstance(part, Function):
            part.returns = None
        elif isinstance(part, ast.arg):
            part.annotation = None
    return ast.dump(bare)


def behave_alike(old: str, new: str) -> bool:
    """Two versions of a Python file. One that cannot be parsed is like no other."""
    before, after = parse(old), parse(new)
    return bool(before and after and behaviour(before) == behaviour(after))
