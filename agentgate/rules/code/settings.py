"""The values that the code gives to constants, defaults and settings, found by name or by the words of a sentence."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice

from agentgate.core.quantities import Quantity, unit_named
from agentgate.rules.code.likeness import parts, same_word
from agentgate.rules.code.scopes import Scopes
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.definition import Kind
from agentgate.sources.definitions.index import Spot
from agentgate.sources.library import Library

_HOLDS_VALUE: tuple[Kind, ...] = ("attribute", "parameter", "local", "flag", "member")
_SILENT_WORDS = frozenset(
    {"default", "defaults", "max", "maximum", "num", "number", "count", "limit", "of", "in", "value"}
)
_LIMIT_WORDS = frozenset({"max", "maximum", "most", "up", "limit", "limits", "limited", "cap", "capped", "caps"})
_TIME_WORDS = re.compile(r"timeout|delay|interval|ttl|wait|backoff|period|age$|expir|window|retention|duration")
_GIVES_VALUE = (
    r"""\b["']?(?:, *\d|[^\n=]{0,60}(?:[=:?]|\|\|)\s*(?:[\w.]+\(\s*(?:default=)?)?"""
    r"""(?:[-\d"']|[Tt]rue|[Ff]alse|[A-Z_]{4}|[\w.]*(?i:default))| *[=!]==? *(?:null|undefined))"""
)
_GIVEN_TO = re.compile(r"""\b(\w++)["']?(?:: [\w\[\] |.]{1,40})?\s*[=:]\s*(?:\w+\(\s*(?:default=)?)?$""")


@dataclass(frozen=True)
class Setting:
    value: str | int | float | bool
    place: Definition
    unit: str

    @property
    def is_number(self) -> bool:
        return not isinstance(self.value, str | bool) and Decimal(str(self.value)).is_finite()

    def meanings(self, stated: Quantity) -> list[Quantity]:
        """What the value may mean beside a stated quantity. Nothing, if it measures something else."""
        value, unit = Decimal(str(self.value)), unit_named(self.unit)
        if unit:
            return [Quantity(value, unit)] if not stated.unit or stated.unit.dimension == unit.dimension else []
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

    def suits(self, stated: Quantity) -> bool:
        """Whether its name says that it measures what the stated quantity does."""
        if not self.is_number:
            return False
        dimension, name = stated.unit.dimension if stated.unit else "", "_".join(parts(self.place.name))
        if self.unit:
            return bool(dimension and self.meanings(stated))
        if dimension == "percent":
            return (
                0 < float(self.value) <= 100 and re.search("percent|ratio|rate|uptime|availab|sl[ao]", name) is not None
            )
        return bool(_TIME_WORDS.search(name)) == (dimension == "time") and (dimension != "bytes" or "size" in name)


class Settings:
    """Build it with `library.derived(Settings)`."""

    def __init__(self, library: Library) -> None:
        self.scopes = library.derived(Scopes)
        self.table, self.index = self.scopes.table, self.scopes.table.index

    def of(self, definition: Definition, hops: int = 0) -> list[Setting]:
        unit = definition.unit or _unit_in(definition.name)
        if definition.value is not None:
            return [Setting(definition.value, definition.member("default") or definition, unit)]
        if definition.same_as and hops < 3:
            found = [setting for each in self._supplier(definition) for setting in self.of(each, hops + 1)]
            return [Setting(each.value, each.place, each.unit or unit) for each in found]
        held = [each for each in definition.members if each.name in ("", "default", "status_code", "statusCode")]
        return [Setting(each.value, each, unit) for each in held if each.value is not None]

    def _supplier(self, definition: Definition) -> list[Definition]:
        name = definition.same_as.removeprefix("self.")
        nearby = (each.member(name) for each in definition.owners() if each.kind != "module")
        found = next((each for each in nearby if each and each is not definition), None)
        return [found] if found else self.scopes.type_named(name, definition)

    def called(self, name: str) -> list[Setting]:
        """Every value that the code gives to `name`, in the files that seem to give it one."""
        found = []
        for spelt in dict.fromkeys([name, name.lstrip("-").replace("-", "_")]):
            gives = re.compile(re.escape(spelt) + ("" if spelt[0] == "-" else _GIVES_VALUE))
            texts = self.table.library.texts(
                path for path in self.index.files_with(spelt) if not path.endswith(".d.ts")
            )
            paths = islice((path for path, text in texts if gives.search(text)), 8)
            named = (each for path in paths for each in self.table.in_file(path, spelt) if each.kind in _HOLDS_VALUE)
            found += [setting for each in named for setting in self.of(each)]
        return found

    def described(self, near: set[str], wider: set[str], among: list[Definition] | None = None) -> list[Setting]:
        """The settings whose name the words spell out, as "retries 3 times" does `MAX_RETRIES`."""
        names = {each.name for each in among} if among else self._candidates(near)
        scores: dict[str, float] = {}
        for name in names:
            own = telling_words(name)
            if own and _said(own, wider) == len(own) and _said(own, near):
                is_limit = bool({"max", "limit"} & set(parts(name))) and bool(near & _LIMIT_WORDS)
                scores[name] = _said(own, near) + is_limit / 2 + len(own) / 4
        for score in sorted(set(scores.values()), reverse=True)[:2]:
            best = sorted(name for name in scores if scores[name] == score)[:6]
            found = [one for each in among or () if each.name in best for one in self.of(each)]
            if found := found or [one for name in best for one in self.called(name)]:
                return found
        return []

    def _candidates(self, said: set[str]) -> set[str]:
        """In a large source, a name that is no constant must have two of the words."""
        stems = sorted(word[:4] for word in said if len(word) > 2 and word not in _SILENT_WORDS)[:20]
        counts = Counter(name for stem in dict.fromkeys(stems) for name in self.index.words_containing(stem))
        spelt = {name for name, count in counts.items() if count > 1 and len(telling_words(name)) > 1}
        return spelt.union(*(self._constants.get(word[:4], ()) for word in said))

    @cached_property
    def _constants(self) -> dict[str, set[str]]:
        """The names that may hold a number, by the first letters of each of their words."""
        if self.index.is_small:
            names = [each.name for each in self.table.everything() if each.kind in ("attribute", "parameter")]
        else:
            names = [
                name for word in ("default", "max_") for name in self.index.words_containing(word) if name.isupper()
            ]
        constants = defaultdict(set)
        for name in names:
            for word in parts(name):
                constants[word[:4]].add(name)
        return constants

    def given_to_words(self, stated: Quantity, said: set[str]) -> Spot | None:
        """A place where the code gives this very number to a name that the words spell out."""
        for digits in _digits(stated):
            paths = self.index.files_with(digits)
            for spot in islice(self.index.spots(digits, paths=paths[:60] if len(digits) > 1 else ()), 300):
                given = _GIVEN_TO.search(self.index.before(spot)) if spot.zone == "code" else None
                own = telling_words(given[1]) if given else []
                after = self.table.library.read(spot.path)[spot.start + len(digits) : spot.start + len(digits) + 3]
                needed = 1 if len(digits.rstrip("0")) > 2 else len(own)  # a number such as 8888 is seldom chance
                if own and _said(own, said) >= needed and not re.match(r"\.0?[1-9]| [*/]", after):
                    return spot
        return None

    def is_written_near(self, name: str, stated: Quantity) -> bool:
        """Whether the number stands close to the name somewhere, if only in a comment."""
        digits = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, _digits(stated)))})(?![\d_]|\.0*[1-9])")
        for spot in islice(self.index.spots(name, paths=self.index.files_with(name)[:20]), 100):
            text = self.table.library.read(spot.path)
            start = text.rfind("\n", 0, spot.start) + 1
            comment = re.search(r"@default[^\n]*\s*\*/\s*$", text[max(0, start - 200) : start])
            if digits.search(text[start : start + 300].partition("\n")[0] + (comment[0] if comment else "")):
                return True
        return False


def _digits(stated: Quantity) -> Iterator[str]:
    """How code may write the quantity."""
    values = [stated.value]
    if stated.unit and stated.unit.dimension in ("time", "bytes"):
        values = [stated.value * size for size in stated.unit.sizes]
        values += [each * 1000 for each in values if stated.unit.dimension == "time"]
    for value in values:
        yield f"{value.normalize():f}"


def telling_words(name: str) -> list[str]:
    return [word for word in parts(name) if word not in _SILENT_WORDS and not unit_named(word)]


def _said(words: list[str], said: set[str]) -> int:
    return sum(any(same_word(word, each) for each in said) for word in words)


def _unit_in(name: str) -> str:
    words = parts(name)
    return words[-1] if len(words) > 1 and words[-1] != "min" and unit_named(words[-1]) else ""
