"""The values that the code gives to a constant, a default or a setting, found by its name."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice, product
from typing import Literal, get_args

from agentgate.codeindex import Definition, Kind, SymbolTable, Value, line_at, memoized
from agentgate.codeindex.index import first_span
from agentgate.codeindex.python import literal
from agentgate.rules.scopes import Scopes
from agentgate.rules.similarity import parts
from agentgate.sources.library import Library
from agentgate.text.quantities import Quantity, Unit, quantities, unit_named

_HOLDS_VALUE: tuple[Kind, ...] = ("attribute", "parameter", "local", "flag", "member")
MOST_FILES = 8
_NO_SETTINGS = re.compile(r"\.d\.ts$|package\.json$|tsconfig|eslint|prettier")
_GIVES_VALUE = (
    r"""["']?(?::[^\n=]{1,60}=| *[=:])(?:[^\n]{0,60}(?:\?|\|\|| or| else| :)(?= ))?"""
    r"""\s*(?:\{\s*default|(?:[\w.]+\(\s*(?:default\w*=|\[)?)*"""
    r"""(?:[-\d"']|[Tt]rue|[Ff]alse|[A-Z_]{4}|[\w.]*(?i:default)|(?:days|hours|minutes|seconds)=))"""
)
_HOLDS_DEFAULTS = re.compile(r"default|config|setting|opt(?:ion)?s|const|assign|extend|merge", re.IGNORECASE)
_DAYS_IN_MONTHS = {1: 30, 12: 365}

Origin = Literal["declared", "documented", "incidental"]
"""`documented` is what a comment says. `incidental` may be just what one function passes or counts from."""
_MOST_FILES_SCANNED = 60
_VALUE = (
    r"""(?P<value>"[^"\n]*"|'[^'\n]*'|\(?-?\d[\w.]*(?:\s?\*\*?\s?\d[\w.]*)*|[A-Za-z_][\w.]*)"""
    r"(?=[ \t]*(?:[,;)}\]#:\r\n]|//|if\s|$))"
)
_UNSET = r"(?:None|null|undefined|void 0|nil|['\"]undefined['\"])"
_IN_CODE = re.compile(
    rf"""["']?[\])]?\s*(?:\|\|=?|\?\?=?|or\b
    | (?:is|===?)\ ?{_UNSET}\)?\s*(?:\?|[:{{]?\s*[\w.]+\ =)
    | (?:is\ not|!==?)\ ?{_UNSET}\)?\s*(?:\?\s*[\w.]+\s*:|else)
    | :\ (?!int|float|bool|str)[a-z]\w*\ =  # taken apart under another name
    | \ ?!==\ null\ &&\ \w+\ !==\ void\ 0\ \?\ \w+\ :  # what TypeScript makes of `??`
    )\s*{_VALUE}""",
    re.VERBOSE,
)
_IN_TERNARY = re.compile(r"\s\? [\w.]*$")
_OTHERWISE = re.compile(rf"\s+:\s*{_VALUE}")
_IF_UNSET = re.compile(rf"= {_VALUE} if [\w.]*$")
_LOOKS_UP = re.compile(
    r"(?:\b(?:get(?:_?(?:int|float|bool|boolean|env|option|setting))?|pop|setdefault|define|add_config_value"
    r"|getattr|\w*(?:Setting|Option|Opt|Param|Parameter|Config|Field))\(\s*(?:[\w.]+, )?)[\"']$"
)
_NEXT_ARGUMENT = re.compile(rf"""["'],\s*{_VALUE}""")
_OPENS_CALL = re.compile(r"""\(\s*(?:(?:["']-[\w-]+["'],\s*)*|name=)["']$""")
_DEFAULT_KEYWORD = re.compile(rf"""[^"'\n]*["'](?:"[^"\n]*"|'[^'\n]*'|\([^()]*\)|[^()"'])*?\bdefault={_VALUE}""")
_SAID_VALUE = r"""[`*]*(?P<value>"[^"\n]*"|'[^'\n]*'|-?\d[\d_.]*(?: \* \d+)*|[Tt]rue|[Ff]alse)[`*]*"""
_DOC_TAG = re.compile(
    rf"(?:@default(?:Value)?|\b[Dd]efault(?:s to| is|:)|\(default)\s+{_SAID_VALUE}(?=[ \t]*(?:[.;)\r\n]|\*/|$))"
)
_DOC_PARAMETER = re.compile(rf" ?= ?{_SAID_VALUE}\]")


@dataclass(frozen=True)
class Setting:
    value: str | int | float | bool
    place: Definition
    unit: str
    origin: Origin = "declared"

    @property
    def amount(self) -> Quantity | None:
        """The value as a number, which a string such as "8080" or "30s" also is."""
        if isinstance(self.value, str):
            found = next(quantities(self.value), None) if self.value[:1].isdigit() else None
            return found if found and found.end == len(self.value) and found.start == 0 else None
        is_number = not isinstance(self.value, bool) and Decimal(str(self.value)).is_finite()
        return Quantity(Decimal(str(self.value)), unit_named(self.unit)) if is_number else None

    @property
    def is_in_a_local_object(self) -> bool:
        """An object in one of a function's variables may hold its defaults, or just what it passes to another."""
        return self.place.kind == "attribute" and any(
            each.kind == "local" and each.name for each in self.place.owners()
        )

    def meanings(self, stated: Quantity) -> list[Quantity]:
        """What the value may mean beside a stated quantity. Nothing, if it measures something else."""
        if (amount := self.amount) is None:
            return []
        value, unit = amount.value, amount.unit
        if unit:
            return [amount] if not stated.unit or stated.unit.dimension == unit.dimension else []
        match stated.unit and stated.unit.dimension:
            case "time":  # each language's habit comes first
                order = ("ms", "s") if self.place.path.endswith(("js", "ts", "sx")) else ("s", "ms")
                return [Quantity(value, unit_named(each)) for each in order]
            case "bytes":
                return [Quantity(value, unit_named("byte"))]
            case "months":
                return [Quantity(value, stated.unit)] if "month" in self.place.name.lower() else []
            case "percent":
                return [Quantity(value * 100 if value <= 1 else value, stated.unit)] if 0 <= value <= 100 else []
        return [Quantity(value, stated.unit)]

    def agrees_with(self, stated: Quantity) -> bool:
        return any(map(stated.agrees_with, self.meanings(stated)))


def most_reliable(settings: list[Setting]) -> list[Setting]:
    ranked = ([each for each in settings if each.origin == origin] for origin in get_args(Origin))
    return next(filter(None, ranked), [])


def distinct(settings: Iterable[Setting]) -> list[Setting]:
    """One for each line of code. The first keeps its place, and a declaration is preferred."""
    found: dict[object, Setting] = {}
    for each in settings:
        key = (each.place.path, each.place.line, each.value)
        found[key] = each if key not in found or found[key].origin == "incidental" else found[key]
    return list(found.values())


def in_days(stated: Quantity) -> Quantity:
    """Code has no unit for a month or a year."""
    if stated.unit and stated.unit.dimension == "months":
        return replace(stated, value=stated.value * _DAYS_IN_MONTHS[int(stated.unit.sizes[0])], unit=unit_named("day"))
    return stated


class SettingIndex:
    def __init__(self, library: Library) -> None:
        self.scopes = library.derived(Scopes)
        self.table, self.index = self.scopes.table, self.scopes.table.index

    @cached_property
    def constants(self) -> list[Setting]:
        """Those of a small source, where any may be meant."""
        everything = self.table.everything() if self.index.is_small else ()
        return [one for each in everything if each.kind == "attribute" and each.name.isupper() for one in self.of(each)]

    def of(self, definition: Definition, hops: int = 0) -> list[Setting]:
        unit = definition.unit or unit_in(definition.name)
        if definition.value is not None:
            return [Setting(definition.value, definition.member("default") or definition, unit)]
        if definition.same_as and hops < 3:
            found = [setting for each in self._supplier(definition) for setting in self.of(each, hops + 1)]
            return [Setting(each.value, each.place, each.unit or unit) for each in found]
        names = ("", "default", "status_code", "statusCode")
        held = [each for each in definition.members if each.name in names and each.kind in _HOLDS_VALUE]
        found = [one for each in held if each.value is not None or each.name for one in self.of(each, hops + 1)]
        return [replace(each, unit=each.unit or unit) for each in found]

    def _supplier(self, definition: Definition) -> list[Definition]:
        name = re.sub(r"^(?:self|this|cls)\.", "", definition.same_as)
        nearby = (each.member(name) for each in definition.owners() if each.kind != "module")
        found = next((each for each in nearby if each and each is not definition), None)
        supplied = [found] if found else self.scopes.type_named(name, definition)
        last = name.rpartition(".")[2]
        if supplied or not (last.isupper() or "default" in name.lower()):
            return supplied
        namesakes = self.table.in_file(definition.path, last)
        return [each for each in namesakes if each.value is not None and each.kind != "import"]

    @memoized
    def called(self, name: str) -> list[Setting]:
        """Every value that the code gives to `name`, in the files that seem to give it one."""
        spellings = dict.fromkeys([name, name.lstrip("-").replace("-", "_")])
        found = [each for spelt in spellings if spelt for each in self.spelt(spelt)]
        if all(each.origin != "declared" for each in found):
            found += self._respelt(name)
        return distinct(found)

    @memoized
    def files_giving(self, name: str) -> list[str]:
        """A package that is built several ways has copies of each file, and one of them will do."""
        gives = re.escape(name) + ("" if name[0] == "-" else rf"""(?:["']\r?\n|{_GIVES_VALUE})""")
        paths = sorted(self.index.files_with(name), key=lambda path: not _HOLDS_DEFAULTS.search(path))
        found: dict[tuple[str, str], str] = {}
        for path in (path for path in paths if not _NO_SETTINGS.search(path)):
            if given := self.table.library.scan(path, first_span, gives):
                stem = path if path.endswith(".py") else path.rpartition("/")[2].partition(".")[0]
                found.setdefault((stem, self.table.library.read(path)[given[0] : given[1] + 6]), path)
            if len(found) > MOST_FILES:
                break
        return list(found.values())

    def spelt(self, name: str) -> Iterator[Setting]:
        """The values of this very spelling."""
        for path in self.files_giving(name)[:MOST_FILES]:
            for each in self.table.in_file(path, name):
                if each.kind in _HOLDS_VALUE:
                    origin: Origin = "incidental" if self._is_incidental(each) else "declared"
                    yield from (replace(one, origin=origin) for one in self.of(each))
            for row in self._rows_called(path, name):
                yield from (replace(one, unit=one.unit or unit_in(name)) for one in self.of(row))
        for each, is_comment in fallbacks(self.table, name):
            for one in self.of(each):  # `given or 0` mostly just makes a sum safe
                is_weak = not one.value and one.value is not False
                yield replace(one, origin="documented" if is_comment else "incidental" if is_weak else "declared")

    def _rows_called(self, path: str, name: str) -> list[Definition]:
        """A class or object that declares one setting: it holds the name or the flag, and a `default`."""
        rows = []
        for default in self.table.in_file(path, "default"):
            if (row := default.owner) and row.kind not in ("module", "function"):
                is_named = any(each.name == "name" and each.value == name for each in row.members)
                head = self.lines(row, 0, default.line - row.line) if name[0] == "-" and row.kind == "class" else ""
                rows += [row] if is_named or f'"{name}"' in head or f"'{name}'" in head else []
        return rows

    def _is_incidental(self, definition: Definition) -> bool:
        if definition.kind == "local":
            return True
        if definition.kind != "attribute" or not definition.owner or definition.owner.kind == "class":
            return False
        if not any(each.kind == "function" for each in definition.owners()):
            return False
        is_destructured = re.search(rf"{re.escape(definition.name)} = ", self.lines(definition, 0, 0))
        return not (is_destructured or _HOLDS_DEFAULTS.search(self.lines(definition.owner, 0, 0)))

    def _respelt(self, name: str) -> list[Setting]:
        """`retryLimit` may be kept as `retry_limit` or `DEFAULT_RETRY_LIMIT`."""
        words = "_".join(parts(name))
        snakes = [f"default_{words}", *([words] if "_" in words else [])]
        camels = [re.sub("_(.)", lambda letter: letter[1].upper(), each) for each in snakes]
        spellings = (each for each in (*map(str.upper, snakes), *snakes, *camels) if each != name)
        return [each for spelt in spellings if self.index.files_with(spelt) for each in self.spelt(spelt)]

    def lines(self, place: Definition, before: int, after: int) -> str:
        lines = self.table.library.read(place.path).split("\n", place.line + after)
        return "\n".join(lines[max(0, place.line - 1 - before) : place.line + after])

    def is_written_near(self, name: str, stated: Quantity) -> bool:
        """Whether the number stands on a line with the name, in code or in a comment that speaks of a default."""
        values, dimension = [stated.value], stated.unit.dimension if stated.unit else ""
        if stated.unit and dimension in ("time", "bytes"):  # code counts in bytes, seconds or milliseconds
            scales = (1, 1000) if dimension == "time" else (1,)
            values = [stated.value * size * scale for size in stated.unit.sizes for scale in scales]
        numbers = "|".join(re.escape(f"{each.normalize():f}") for each in values)
        written = re.compile(rf"(?<![\w.-])(?<!\* )(?:{numbers})(?![\d_]|\.0*[1-9]| \*)")
        for hit in islice(self.index.find_all(name, paths=self.index.files_with(name)[:20]), 100):
            text = self.table.library.read(hit.path)
            line = text[hit.start : hit.start + 200].partition("\n")[0]
            above = text[max(0, hit.start - 200) : hit.start].lower().rpartition("default")
            said = re.sub(r"\d+e\d\b", lambda number: f"{Decimal(number[0]):f}", above[2][:30])
            if above[1] and above[2].count("\n") < 3 and any(map(stated.agrees_with, quantities(said))):
                return True
            line = line if "default" in line.lower() else re.split(r", \w+ ?[=:]|#|//", line)[0]
            if written.search(line) and (hit.zone in ("code", "string") or "default" in line.lower()):
                return True
        return False


def in_unit(value: Quantity, unit: Unit | None) -> str | None:
    """The value's digits in another unit, if they come out short."""
    sizes = product(value.unit.sizes, unit.sizes) if value.unit and unit else [(Decimal(1), Decimal(1))]
    results = [(value.value * mine / theirs).normalize() for mine, theirs in sizes]
    return next((f"{each:f}" for each in results if each == round(each, 2)), None)


def unit_in(name: str) -> str:
    words = parts(name)
    return words[-1] if len(words) > 1 and words[-1] != "min" and unit_named(words[-1]) else ""


def fallbacks(table: SymbolTable, name: str) -> Iterator[tuple[Definition, bool]]:
    """Each default that is given to `name`, and whether only a comment says so."""
    paths = table.index.files_with(name)
    for path in paths if len(paths) <= _MOST_FILES_SCANNED else ():
        text = table.library.read(path)
        for at in islice(re.finditer(rf"{re.escape(name)}(?<![\w-]{re.escape(name)})(?![\w-])", text), 60):
            coded = _in_code(text, *at.span())
            found = coded or _in_comment(text, *at.span())
            if found and (not coded or table.index.occurrence(path, *at.span()).zone != "comment"):
                line = line_at(text, found.start("value"))
                made = Definition(name, "local", path, line, value=_value(found["value"]))
                if made.value is None and re.search(r"[A-Z_]{4}|[Dd]efault", found["value"]):
                    made.same_as, made.owner = found["value"], table.file(path)
                yield made, not coded


def _in_code(text: str, start: int, end: int) -> re.Match[str] | None:
    left, right = max(0, start - 80), end + 500
    if text[start - 1 : start] in ("'", '"'):
        if _OPENS_CALL.search(text, left, start) and (keyword := _DEFAULT_KEYWORD.match(text, end, right)):
            return keyword
        if _LOOKS_UP.search(text, left, start) and (argument := _NEXT_ARGUMENT.match(text, end, right)):
            return argument
    if text.startswith(" is None else", end):
        return _IF_UNSET.search(text, left, start)
    if _IN_TERNARY.search(text, max(0, start - 40), start):
        return _OTHERWISE.match(text, end, right)
    return _IN_CODE.match(text, end, right)


def _in_comment(text: str, start: int, end: int) -> re.Match[str] | None:
    """`[options.name=5]`, or a tag in the comment right above the declaration."""
    if re.search(r"\[[\w.]*$", text[max(0, start - 30) : start]):
        return _DOC_PARAMETER.match(text, end)
    above = text[max(0, start - 1200) : start].rstrip().removesuffix("readonly").rstrip()
    if not above.endswith("*/") or not text.startswith((":", "?:"), end):
        return None
    opening = text.rfind("/*", max(0, start - 1200), start)
    tags = list(_DOC_TAG.finditer(text, opening, start)) if opening >= 0 else []
    return tags[0] if len(tags) == 1 else None


def _value(written: str) -> Value:
    written = {"true": "True", "false": "False"}.get(written, written.lstrip("("))
    try:
        return literal(ast.parse(written.replace("\\", "\\\\"), mode="eval").body)
    except (SyntaxError, ValueError):
        return None
