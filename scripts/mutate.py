"""Mutation testing: breaks the code in one small way at a time, and lists the breaks that no test notices.

    python scripts/mutate.py [FILE_OR_FOLDER ...] [--tests PATH ...] [--only REPORT] > report.txt

The tests run once, traced by line. Each mutant then gets a forked process, in which the function's code object is
swapped and only the tests that reach the line are run. Decorated functions, properties and methods are all mutated;
module-level tables and patterns are not. It uses one core, and needs `fork`.
"""

import argparse
import ast
import contextlib
import copy
import gc
import inspect
import os
import resource
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).resolve().parent.parent
MEMORY_BYTES = 3 << 30
STALLED_SECONDS = 8

OPERATORS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.BitOr: ast.BitAnd,
    ast.BitAnd: ast.BitOr,
}
OPPOSITES = {"any": "all", "all": "any", "min": "max", "max": "min"}
GUARDS = (ast.Raise, ast.Expr, ast.AugAssign, ast.Continue, ast.Break)
Function = ast.FunctionDef | ast.AsyncFunctionDef


def variants(node: ast.AST) -> Iterator[ast.AST]:
    """What may stand in place of `node`."""
    match node:
        case ast.Compare(left, operators, others):
            for at, operator in enumerate(operators):
                yield ast.Compare(left, [*operators[:at], OPERATORS[type(operator)](), *operators[at + 1 :]], others)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            yield ast.BinOp(left, OPERATORS[type(operator)](), right)
        case ast.BoolOp(operator, values):
            for at in range(len(values)):
                rest = values[:at] + values[at + 1 :]
                yield rest[0] if len(rest) == 1 else ast.BoolOp(operator, rest)
        case ast.UnaryOp(ast.Not(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant(value + 1)
        case ast.Name(name, ast.Load()) if name in OPPOSITES:
            yield ast.Name(OPPOSITES[name], ast.Load())
        case ast.IfExp(_, body, otherwise):
            yield from (body, otherwise)
        case _:
            yield from omissions(node)


def omissions(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Expr(ast.Constant()):  # a docstring
            pass
        case ast.If(_, _, otherwise):
            yield ast.If(ast.Constant(False), node.body, otherwise)
        case ast.comprehension(target, source, [_, *_], is_async):
            yield ast.comprehension(target, source, [], is_async)
        case ast.Call(ast.Name("replace") | ast.Attribute(_, "but"), arguments, keywords):
            for at in range(len(keywords)):
                yield ast.Call(node.func, arguments, keywords[:at] + keywords[at + 1 :])
        case _ if isinstance(node, GUARDS):
            yield ast.Pass()


def sites(node: ast.AST) -> Iterator[tuple[ast.AST, str, int | None, ast.AST]]:
    """Each node under `node` that runs, with the parent, field and index that hold it."""
    for name, value in ast.iter_fields(node):
        if name in ("annotation", "returns", "decorator_list") or isinstance(value, ast.arguments | ast.JoinedStr):
            continue
        for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST):
                yield node, name, index, child
                yield from sites(child)


def functions(node: ast.Module | ast.ClassDef) -> Iterator[Function]:
    for each in node.body:
        if isinstance(each, ast.ClassDef):
            yield from functions(each)
        elif isinstance(each, Function):
            yield each


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


@dataclass
class Mutant:
    path: Path
    owner: Function
    site: tuple[ast.AST, str, int | None, ast.AST]
    variant: ast.AST

    @property
    def node(self) -> Any:
        node = self.site[3]
        return node.iter if isinstance(node, ast.comprehension) else node

    @property
    def label(self) -> str:
        """Without the line, so that it outlasts an edit elsewhere in the file."""
        was, now = (ast.unparse(ast.fix_missing_locations(copy.copy(each))) for each in (self.site[3], self.variant))
        was, now = (text.strip().partition("\n")[0][:150] for text in (was, now))
        return f"{self.path.name} {self.owner.name}: {was}  ->  {now}"

    def install(self, live: dict[tuple[str, int, str], list[FunctionType]]) -> None:
        parent, field, index, _ = self.site
        if index is None:
            setattr(parent, field, self.variant)
        else:
            getattr(parent, field)[index] = self.variant
        first_line = min(each.lineno for each in (self.owner, *self.owner.decorator_list))
        for function in live[str(self.path), first_line, self.owner.name]:
            # The new code must keep its kind and its closure, though its only `yield` or `super()` is gone.
            if function.__code__.co_flags & inspect.CO_GENERATOR:
                self.owner.body += ast.parse("yield from ()").body
            if function.__closure__:
                self.owner.body += ast.parse("__class__").body
            holder = ast.parse("class Holder: pass")
            holder.body[0].body = [self.owner]  # type: ignore[attr-defined]
            compiled = compile(ast.fix_missing_locations(holder), self.path, "exec")
            function.__code__ = next(each for each in codes(compiled) if each.co_name == self.owner.name)


def mutants_of(path: Path) -> Iterator[Mutant]:
    for owner in functions(ast.parse(path.read_text(encoding="utf-8"))):
        for site in list(sites(owner)):
            yield from (Mutant(path, owner, site, variant) for variant in variants(site[3]))


class Campaign:
    """A pytest plugin that takes over the running of the tests."""

    def __init__(self, mutants: list[Mutant]) -> None:
        self.mutants = mutants
        self.files = {str(each.path) for each in mutants}
        self.reach: dict[tuple[str, int], set[int]] = defaultdict(set)
        self.seconds: list[float] = []
        self.out = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)

    def trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename not in self.files:
            return None
        self.reach[frame.f_code.co_filename, frame.f_lineno].add(len(self.seconds))
        return self.trace

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            pytest.exit("The tests cannot be collected.", 2)
        self.items = session.items
        for item in self.items:
            start = time.process_time()
            threading.settrace(self.trace)
            sys.settrace(self.trace)
            is_green = passes(item)
            sys.settrace(None)
            threading.settrace(None)
            if not is_green:
                pytest.exit(f"{item.nodeid} fails with no mutant.", 2)
            self.seconds.append(time.process_time() - start)
        self.live: dict[tuple[str, int, str], list[FunctionType]] = defaultdict(list)
        for each in gc.get_objects():
            if type(each) is FunctionType and (code := each.__code__).co_filename in self.files:
                self.live[code.co_filename, code.co_firstlineno, code.co_name].append(each)
        gc.freeze()
        if (test := self.killer(None, list(range(len(self.items))))) is not None:
            pytest.exit(f"{self.items[test].nodeid} fails when it is run again, so it would seem to kill.", 2)
        self.try_all()
        return True

    def try_all(self) -> None:
        tally: Counter[str] = Counter()
        kills: dict[Function, Counter[int]] = defaultdict(Counter)
        for mutant in self.mutants:
            lines = range(mutant.node.lineno, mutant.node.end_lineno + 1)
            reaching = set[int]().union(*(self.reach[str(mutant.path), line] for line in lines))
            record = kills[mutant.owner]
            order = sorted(reaching, key=lambda test: (-record[test], self.seconds[test]))
            killer = self.killer(mutant, order) if order else None
            outcome = "killed" if killer is not None else "survived" if order else "unreached"
            tally[outcome] += 1
            if killer is None:
                print(f"{outcome} {mutant.node.lineno} {mutant.label}", file=self.out)
            else:
                record[killer] += 1
        print(f"{len(self.mutants)} mutants: {dict(tally)}, in {sum(os.times()[:4]):.0f} s of CPU", file=self.out)

    def killer(self, mutant: Mutant | None, order: list[int]) -> int | None:
        """The first test that fails, hangs or runs out of memory with the mutant in place."""
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                if mutant:
                    mutant.install(self.live)
                for test in order:
                    os.write(writing, b"%d " % test)
                    signal.setitimer(signal.ITIMER_PROF, 1 + 2 * self.seconds[test])
                    signal.alarm(STALLED_SECONDS + int(20 * self.seconds[test]))
                    if not passes(self.items[test]):
                        os._exit(1)
                os._exit(0)
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            tried = pipe.read().split()
        status = os.waitpid(child, 0)[1]
        if not tried:
            pytest.exit(f"This mutant could not be put in place: {mutant and mutant.label}", 2)
        return int(tried[-1]) if status else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport | None:
        """Formatting a failure takes far longer than finding it."""
        if call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception):
            return None
        return pytest.TestReport(item.nodeid, item.location, {}, "failed", None, call.when)


def passes(item: pytest.Item) -> bool:
    return not any(report.failed for report in runtestprotocol(item, log=False))


def main() -> int:
    parser = argparse.ArgumentParser(description="List the small breaks of the code that no test notices.")
    parser.add_argument("targets", nargs="*", type=Path, default=[ROOT / "agentgate/core", ROOT / "agentgate/tools"])
    parser.add_argument("--tests", nargs="+", default=[str(ROOT / "tests/core"), str(ROOT / "tests/tools")])
    parser.add_argument("--only", type=Path, metavar="REPORT", help="try just the mutants that an earlier run listed")
    options = parser.parse_args()
    paths = [path for each in options.targets for path in (sorted(each.glob("*.py")) if each.is_dir() else [each])]
    mutants = [mutant for path in paths for mutant in mutants_of(path.resolve())]
    if options.only:
        listed = {line.split(" ", 2)[-1] for line in options.only.read_text(encoding="utf-8").splitlines()}
        mutants = [mutant for mutant in mutants if mutant.label in listed]
    campaign = Campaign(mutants)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    flags = ["-qq", "--capture=no", "--assert=plain", "-p", "no:cacheprovider", "-p", "pytest_asyncio.plugin"]
    with contextlib.redirect_stdout(sys.stderr):
        return pytest.main([*options.tests, *flags], plugins=[campaign])


if __name__ == "__main__":
    sys.exit(main())
