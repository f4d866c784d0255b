"""Finds calls of a function, with their asserted answers, in Python tests. Nothing is run."""

import ast
import copy
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from conf.schema import UNCONFIRMED
from pipelines.authoring.proposing.drafts import Draft, drafted
from pipelines.authoring.syntax import Function

Scope = dict[str, ast.expr]  # what each name stands for
UNKNOWN = ast.Name("unknown")
NOT_LITERAL = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
EQUALITY = re.compile(r"assert_?(is|eq|(list|dict|tuple|multiline)?_?equals?)", re.I)
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
MAX_ROWS, MAX_NODES, MAX_REPEATS = 500, 20_000, 1000


def worked_out(operation: ast.BinOp) -> ast.expr:
    """Small sums such as `10**6` or `"a" * 3` as their value."""
    with suppress(*NOT_LITERAL, ArithmeticError, KeyError):
        left, right = ast.literal_eval(operation.left), ast.literal_eval(operation.right)
        numbers = [abs(one) for one in (left, right) if isinstance(one, int | float)]
        repeats = isinstance(operation.op, ast.Pow) or len(numbers) == 1
        if not (repeats and numbers and numbers[-1] > MAX_REPEATS):
            value = OPERATORS[type(operation.op)](left, right)
            return ast.Constant(value) if isinstance(value, int | float | str) and len(str(value)) < 2000 else operation
    return operation


def joined(call: ast.Call) -> ast.expr:
    """Text that a test builds from its lines, as its value."""
    with suppress(*NOT_LITERAL):
        match call:
            case ast.Call(ast.Attribute(ast.Constant(str(separator)), "join"), [parts]):
                return ast.Constant(separator.join(ast.literal_eval(parts)))
    return call


def substituted(node: ast.expr, scope: Scope) -> ast.expr:
    class Substitution(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            return scope.get(name.id, name)

        def visit_BinOp(self, operation: ast.BinOp) -> ast.expr:
            self.generic_visit(operation)
            return worked_out(operation)

        def visit_Call(self, call: ast.Call) -> ast.expr:
            self.generic_visit(call)
            return joined(call)

    result: ast.expr = Substitution().visit(copy.deepcopy(node))
    return UNKNOWN if any(islice(ast.walk(result), MAX_NODES, None)) else result


def called(node: ast.AST) -> str | None:
    return getattr(node.func, "id", getattr(node.func, "attr", None)) if isinstance(node, ast.Call) else None


def items(node: ast.expr) -> list[ast.expr]:
    return node.elts[:MAX_ROWS] if isinstance(node, ast.List | ast.Tuple) else []


def bound(target: ast.expr, value: ast.expr) -> Scope:
    if isinstance(target, ast.Name):
        return {target.id: value}
    if items(target) and len(items(target)) == len(items(value)):
        return {
            name: one for pair in zip(items(target), items(value), strict=True) for name, one in bound(*pair).items()
        }
    return {name.id: UNKNOWN for name in ast.walk(target) if isinstance(name, ast.Name)}


def example(call: ast.expr, answer: ast.expr | None, names: Sequence[str], why: str) -> list[Draft]:
    """The draft, if this calls one of the functions with literal arguments."""
    if not isinstance(call, ast.Call) or called(call) not in names:
        return []
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    try:
        for one in call.args:
            args += ast.literal_eval(one.value) if isinstance(one, ast.Starred) else [ast.literal_eval(one)]
        for keyword in call.keywords:
            value = ast.literal_eval(keyword.value)
            kwargs |= {keyword.arg: value} if keyword.arg else value
    except NOT_LITERAL:
        return []
    with suppress(*NOT_LITERAL):
        if answer:
            return drafted(args, kwargs, ast.literal_eval(answer), why)
    return drafted(args, kwargs, UNCONFIRMED, f"{why} states no plain answer")


def parameter_rows(function: Function, scope: Scope) -> Iterator[Scope]:
    tables = []
    for decorator in (substituted(one, scope) for one in function.decorator_list):
        if isinstance(decorator, ast.Call) and called(decorator) == "parametrize" and len(decorator.args) > 1:
            with suppress(*NOT_LITERAL):
                given = ast.literal_eval(decorator.args[0])
                names = given.replace(",", " ").split() if isinstance(given, str) else given
                target: ast.expr = ast.Tuple([ast.Name(name) for name in names])
                alone = isinstance(given, str) and len(names) == 1
                tables.append([bound(target, row_of(row, alone)) for row in items(decorator.args[1])])
    for rows in islice(product(*tables), MAX_ROWS):
        yield {name: value for row in rows for name, value in row.items()}


def row_of(row: ast.expr, alone: bool) -> ast.expr:
    if isinstance(row, ast.Call) and called(row) == "param":
        return UNKNOWN if any(one.arg == "marks" for one in row.keywords) else ast.Tuple(row.args)
    return ast.Tuple([row]) if alone else row


def compared(statement: ast.stmt) -> tuple[ast.expr, ast.expr | None] | None:
    """What an assertion holds equal."""
    if isinstance(statement, ast.Assert):
        test = statement.test
        if isinstance(test, ast.Compare):
            is_equality = len(test.ops) == 1 and isinstance(test.ops[0], ast.Eq | ast.Is)
            return test.left, test.comparators[0] if is_equality else None
        return test.operand if isinstance(test, ast.UnaryOp) else test, None
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call) and call.args:
        if EQUALITY.fullmatch(called(call) or "") and len(call.args) > 1:
            return call.args[0], call.args[1]
        if (called(call) or "").startswith("assert"):
            return call.args[0], ast.Constant(None) if called(call) == "assertIsNone" else None
    return None


def in_block(block: list[ast.stmt], scope: Scope, names: Sequence[str], path: str, test: str = "") -> Iterator[Draft]:
    for statement in block:
        if isinstance(statement, ast.Assign):
            for target in statement.targets:
                scope |= bound(target, substituted(statement.value, scope))
        elif isinstance(statement, Function):
            decorators = " ".join(map(ast.unparse, statement.decorator_list))
            if "fixture" in decorators and isinstance(last := statement.body[-1], ast.Return) and last.value:
                scope[statement.name] = substituted(last.value, scope) if len(statement.body) == 1 else UNKNOWN
            elif not any(word in decorators for word in ("mark.xfail", "mark.skip", "expectedFailure", "patch")):
                for row in parameter_rows(statement, scope):
                    yield from in_block(statement.body, scope | row, names, path, f" {statement.name}")
        elif isinstance(statement, ast.For):
            for item in items(substituted(statement.iter, scope)):
                yield from in_block(statement.body, scope | bound(statement.target, item), names, path, test)
        elif isinstance(statement, ast.ClassDef) or (
            isinstance(statement, ast.With) and "subTest" in ast.unparse(statement.items[0])
        ):
            yield from in_block(statement.body, dict(scope), names, path, test)
        elif pair := compared(statement):
            left, right = substituted(pair[0], scope), pair[1] and substituted(pair[1], scope)
            why = f"{path}:{statement.lineno}{test}"
            yield from example(left, right, names, why) or (example(right, left, names, why) if right else [])
        else:  # it may change whatever it names
            scope |= {one.id: UNKNOWN for one in ast.walk(statement) if isinstance(one, ast.Name) and one.id in scope}
