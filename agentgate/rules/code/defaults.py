"""Compares a stated number, or a stated default, with the value that the code gives the same thing."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from agentgate.core.quantities import Quantity, unit_named
from agentgate.core.words import FILLER
from agentgate.extract.mention import Mention
from agentgate.extract.stance import is_hedged
from agentgate.rules.code.finding import Finding
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import folded, parts, same_word
from agentgate.rules.code.numbers import Number, in_unit, readings
from agentgate.sources.definitions import Definition

_SAYS_DEFAULT = re.compile(
    r"default|out of the box|unless (?:told|you)|built-in|默认|デフォルト|standard|défaut", re.IGNORECASE
)
_SAYS_CHOICE = re.compile(
    r"\b(?:we|our|you|set|sets|setting|raise|increase|lower|reduce|bump|change|pass|try|if|when|recommend\w*|e\.g|example"
    r"|should|from|than|least|between)\b|设置|设为|改为|调|建议|我们",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[;；，]|, (?!which)| and | but | so | while ")
_SILENT_WORDS = frozenset(
    {"default", "defaults", "max", "maximum", "num", "number", "count", "limit", "of", "in", "value"}
)
_LIMIT_WORDS = frozenset({"max", "maximum", "most", "up", "limit", "limits", "limited", "cap", "capped", "caps"})


@dataclass(frozen=True)
class Setting:
    """A value, with the definition that states it."""

    value: str | int | float | bool
    place: Definition
    unit: str


class Defaults:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.reading, self.table, self.index = judge, judge.reading, judge.table, judge.index

    def of_number(self, number: Number, beside: list[Number]) -> Finding | None:
        """None where nothing in the code is known to be what the number measures."""
        clause = self._clause(number.sentence.start, number.sentence.end, number.start)
        subjects = [(each, found) for each in self._subjects(number, beside) if (found := self._numeric(each))]
        described = (
            self._described(number, clause)
            if number.is_measure or self._says_default(number.start, clause) or self.index.is_small
            else []
        )
        for setting in [*(each for _, found in subjects[:1] for each in found), *described]:
            if any(number.quantity.agrees_with(each) for each in _quantities(setting, number)):
                return Finding("found", "value_agrees", (setting.place,), category="other")
        settings = subjects[0][1] if subjects else described
        settings = [each for each in settings if _quantities(each, number)]
        if len({each.value for each in settings}) != 1 or not self._is_stated_as_fact(number, clause, subjects):
            return None
        if any(other.quantity.agrees_with(each) for other in beside for each in _quantities(settings[0], other)):
            return None  # the sentence gives the true value too, so this number is something else
        return _differs(settings[0], number, self.reading.text)

    def is_worth_a_check(self, number: Number) -> bool:
        """A number with no unit is a claim where it is a default, or stands beside a name."""
        named = any(each.kind != "word" for each in self.reading.in_sentence(number.start))
        return number.is_measure or named or _SAYS_DEFAULT.search(number.sentence.text) is not None

    def _clause(self, start: int, end: int, at: int) -> tuple[int, int]:
        start, end = max(start, at - 300), min(end, at + 300)
        if self.reading.outline.sentence_at(at).block.kind == "row":
            return start, end
        cuts = list(_CLAUSE_END.finditer(self.reading.text, start, end))
        return max([start, *(c.end() for c in cuts if c.end() <= at)]), min(
            [end, *(c.start() for c in cuts if c.start() > at)]
        )

    def _says_default(self, at: int, clause: tuple[int, int]) -> bool:
        sentence = self.reading.outline.sentence_at(at)
        if sentence.block.kind == "row":
            column = sentence.text.count("|", 0, at - sentence.start)
            header = sentence.block.headings[-1].split("|")
            return column < len(header) and _SAYS_DEFAULT.search(header[column]) is not None
        text = self.reading.text
        opening = text[sentence.start : sentence.start + 14]
        return bool(_SAYS_DEFAULT.search(text, *clause) or _SAYS_DEFAULT.search(opening))

    def _is_stated_as_fact(
        self, number: Number, clause: tuple[int, int], subjects: list[tuple[Mention, list[Setting]]]
    ) -> bool:
        text, is_row = self.reading.text, number.sentence.block.kind == "row"
        if self._says_default(number.start, clause):
            return True
        if is_row:
            cell = text[text.rfind("|", 0, number.start) + 1 : number.start] + text[number.end :].partition("|")[0][:20]
            return (
                bool(subjects)
                and not cell.strip(" `*\n")
                and not _SAYS_CHOICE.search(number.sentence.block.headings[-1])
            )
        if _SAYS_CHOICE.search(text, clause[0], number.start) or is_hedged(number.sentence):
            return False
        return not (subjects and text[subjects[0][0].end : number.start].strip() in ("=", ":"))

    def _subjects(self, number: Number, beside: list[Number]) -> list[Mention]:
        """The names of the sentence that are nearer to this number than to any other, nearest first."""

        def distance(mention: Mention, other: Number) -> float:
            gap = self.reading.text[min(mention.end, other.end) : max(mention.start, other.start)]
            return len(gap) + 40 * len(_CLAUSE_END.findall(gap))

        named = [
            each
            for each in self.reading.in_sentence(number.start)[:30]
            if each.kind in ("name", "flag", "argument", "key", "word")
        ]
        is_row = number.sentence.block.kind == "row"
        mine = [
            each
            for each in named
            if (is_row or (each.kind != "word" and min(beside[:30], key=lambda other: distance(each, other)) is number))
        ]
        if not named and _SAYS_DEFAULT.search(number.sentence.text):  # "Default: 30", under the name's own line
            earlier = self.reading.around(Mention("word", "", number.start, "bare"), 1)
            mine = earlier if len(earlier) == 1 else []
        return sorted(mine, key=lambda each: distance(each, number))

    def _numeric(self, mention: Mention) -> list[Setting]:
        return [each for each in self.settings(mention) if not isinstance(each.value, str | bool)]

    def settings(self, mention: Mention) -> list[Setting]:
        """Every value that the code gives to what the mention names."""
        finding = self.judge.finding(mention)
        if finding.answer != "found" and mention.kind != "word":
            return []
        name = mention.text.rpartition(".")[2]
        owned = [each for found in finding.definitions for each in self._settings_of(found)]
        if owned and (finding.reason.endswith(("owner", "enum", "command")) or name.isupper()):
            return owned
        spellings = dict.fromkeys([name, name.lstrip("-").replace("-", "_")])
        kinds = ("attribute", "parameter", "local", "flag", "member")
        named = [each for spelling in spellings for each in self.table.named(spelling, kinds, most_files=8)]
        return owned + [setting for each in named for setting in self._settings_of(each)]

    def _settings_of(self, definition: Definition, depth: int = 0) -> list[Setting]:
        unit = definition.unit or _unit_in(definition.name)
        if definition.value is not None:
            return [Setting(definition.value, definition.member("default") or definition, unit)]
        if definition.same_as and depth < 3:
            targets = self.judge.resolver.scopes.type_named(definition.same_as, definition)
            found = [setting for each in targets for setting in self._settings_of(each, depth + 1)]
            return [Setting(each.value, each.place, each.unit or unit) for each in found]
        held = [each for each in definition.members if each.name in ("", "default", "status_code", "statusCode")]
        return [Setting(each.value, each, unit) for each in held if each.value is not None]

    def _described(self, number: Number, clause: tuple[int, int]) -> list[Setting]:
        """The constants whose name the clause spells out, as "retries 3 times" does `MAX_RETRIES`."""
        said = {
            word for word in parts(self.reading.text[clause[0] : clause[1]]) if word not in FILLER and word.isalpha()
        }
        wider = said | {word for word in parts(number.sentence.text[:600]) if word not in FILLER}
        scored: dict[str, float] = {}
        for name in {name for word in said for name in self._constants.get(word[:4], ())}:
            own = [word for word in parts(name) if word not in _SILENT_WORDS and not unit_named(word)]
            if own and all(any(same_word(word, each) for each in wider) for word in own):
                in_clause = sum(any(same_word(word, each) for each in said) for word in own)
                is_limit = bool({"max", "limit"} & set(parts(name))) and bool(said & _LIMIT_WORDS)
                scored[name] = in_clause + is_limit / 2 + (len(own) - in_clause) / 4
        most = max(scored.values(), default=0)
        best = sorted(name for name, score in scored.items() if score == most)[:6]
        found = [each for name in best for each in self.table.named(name, ("attribute", "parameter"), most_files=3)]
        settings = [setting for each in found for setting in self._settings_of(each)]
        return [each for each in settings if not isinstance(each.value, str | bool) and _suits(each, number)]

    @cached_property
    def _constants(self) -> dict[str, set[str]]:
        """The names that may hold a number, by the first letters of each of their words."""
        if self.index.is_small:
            every = (each for path in self.index.paths["code"] for each in self.table.file(path).walk())
            names = [each.name for each in every if each.kind in ("attribute", "parameter")]
        else:
            names = [
                name for word in ("default_", "max_") for name in self.index.words_containing(word) if name.isupper()
            ]
        constants: dict[str, set[str]] = {}
        for name in names:
            for word in parts(name):
                constants.setdefault(word[:4], set()).add(name)
        return constants

    def of_text(self, mention: Mention) -> Finding | None:
        """A default that is a word, as in "`mode` defaults to `fast`"."""
        sentence = self.reading.sentence(mention)
        clause = self._clause(sentence.start, sentence.end, mention.start)
        if mention.marking == "block" or mention.parent or not self._says_default(mention.start, clause):
            return None
        before = self.reading.text[clause[0] : mention.start]
        if sentence.block.kind != "row" and not re.search(
            r"(?:defaults? to|default(?: value)? is|default:?|默认值?[为是]?)\s*[`\"'“]*$", before, re.IGNORECASE
        ):
            return None
        earlier = [
            each
            for each in self.reading.in_sentence(mention.start)
            if each.start < mention.start and each.kind in ("name", "flag")
        ]
        if not earlier:
            return None
        settings = self.settings(earlier[0 if sentence.block.kind == "row" else -1])
        is_boolean = mention.text.lower() in ("true", "false")
        settings = [
            each for each in settings if isinstance(each.value, bool if is_boolean else str) and each.value != ""
        ]
        spelt = {_spelt(each.value, mention.text): each for each in settings}
        if mention.text in spelt:
            return (
                Finding("found", "value_agrees", (spelt[mention.text].place,), category="other")
                if len(spelt) == 1 or not is_boolean
                else None
            )
        if (
            len(spelt) != 1
            or (mention.kind == "word" and not is_boolean)
            or mention.text in ("None", "null", "undefined")
        ):
            return None
        ((actual, setting),) = spelt.items()
        return Finding(
            "wrong", "value_differs", (setting.place,), actual, f"{setting.place.full_name} is {actual}.", "other"
        )


def _spelt(value: object, like: str) -> str:
    return str(value).lower() if isinstance(value, bool) and like.islower() else str(value)


def _unit_in(name: str) -> str:
    words = parts(name)
    return words[-1] if len(words) > 1 and words[-1] != "min" and unit_named(words[-1]) else ""


def _suits(setting: Setting, number: Number) -> bool:
    """Whether a constant that was found by its words measures what the number does."""
    is_time = bool(re.search("timeout|delay|interval|ttl|wait|backoff|period|age$|expir", folded(setting.place.name)))
    dimension = number.quantity.unit.dimension if number.quantity.unit else ""
    if setting.unit:
        return bool(dimension)
    return is_time == (dimension == "time") and (
        dimension in ("", "time") or "size" in folded(setting.place.name) or dimension != "bytes"
    )


def _quantities(setting: Setting, number: Number) -> list[Quantity]:
    """What the code's value may mean. None, if it measures something else than the number does."""
    value, stated, unit = Decimal(str(setting.value)), number.quantity.unit, unit_named(setting.unit)
    if not value.is_finite():
        return []
    if unit:
        return [Quantity(value, unit)] if stated is None or stated.dimension == unit.dimension else []
    if stated and stated.dimension == "percent":
        return [Quantity(value, stated), Quantity(value * 100, stated)]
    options = readings(stated)
    return [Quantity(value, each) for each in (options[:-1] if len(options) > 1 else options)]


def _differs(setting: Setting, number: Number, text: str) -> Finding:
    meanings = _quantities(setting, number)
    if len(meanings) == 2 and meanings[0].unit != meanings[1].unit:  # seconds or milliseconds: by each language's habit
        meanings = [meanings[setting.place.path.endswith(("js", "ts", "tsx", "jsx"))]]
    digits = in_unit(meanings[0], number.quantity.unit) if len(meanings) == 1 else None
    is_scaled = re.match(r"[kKMB万亿]\b| (?:hundred|thousand|million)", text[number.digits_end : number.end])
    actual = digits + text[number.digits_end : number.end] if digits and not is_scaled else None
    why = f"{setting.place.full_name} is {setting.value}."
    return Finding("wrong", "value_differs", (setting.place,), actual, why, "other")
