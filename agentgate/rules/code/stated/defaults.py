"""Compares a stated number, or a stated default, with the value that the code gives the same thing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from agentgate.rules.code.finding import Lookup
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import folded, parts
from agentgate.rules.code.rulings import ruling
from agentgate.rules.code.stated.numbers import Number, in_unit, numbers_in
from agentgate.rules.code.stated.referents import Referent, Referents
from agentgate.rules.code.stated.settings import Setting, digits, in_days
from agentgate.rules.code.stated.voice import Stated, Voice, Voices
from agentgate.rules.code.stated.words import Word, stated_words
from agentgate.rules.mentions.mention import Mention
from agentgate.rules.rule import Case, Ruling
from agentgate.text.outline import Sentence
from agentgate.text.quantities import Quantity

_MOST_VALUES = 12
_NO_VALUES = ("None", "null", "undefined", "nil", "none", "empty", "unset", "required")
_COUNTS = frozenset({"retries", "attempts", "tries", "count", "port", "workers", "threads", "connections"})
_UNIT_RATIOS = [tuple(map(int, digits)) for digits in ("1", "6", "36", "864", "1024", "1048576")]
_IS_A_USE = re.compile(r"(?:` to|\bor|least|(?:`|_[A-Za-z]+) at) [`*]*$|[a-z]: $")
_NOT_DEFINED = Lookup(
    "open",
    "value_not_defined",
    why="No constant, default or setting in the code is known to hold this value.",
    category="other",
)


class Defaults:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.reading, self.text = judge, judge.reading, judge.reading.text
        self.is_small = judge.index.is_small
        self.voices = Voices(judge.reading, self.is_small)
        self.referents = Referents(judge, self.voices)
        self._findings: dict[int, tuple[Stated, Lookup]] = {}
        for sentence in self.reading.outline.sentences:
            self._findings |= {value.start: (value, finding) for value, finding in self._compare(sentence) if finding}

    def rulings(self, case: Case) -> Iterator[Ruling]:
        """For the values that are no mentions."""
        taken = {each.start for each in self.reading.mentions.found}
        for value, finding in self._findings.values():
            if isinstance(value, Number) or value.start not in taken:
                yield ruling(case, finding, value.start, value.end)

    def is_stated_default(self, mention: Mention) -> bool:
        """Whether the draft gives the mention as the default of something."""
        return mention.start in self._findings and isinstance(self._findings[mention.start][0], Word)

    def of_text(self, mention: Mention) -> Lookup | None:
        """For a stated default. None where the code's value is not known, and the mention is judged as a name."""
        value, finding = self._findings[mention.start]
        is_word = mention.kind == "word" or (isinstance(value, Word) and value.switch is not None)
        return replace(finding, span=(value.start, value.end)) if finding is not _NOT_DEFINED or is_word else None

    def _compare(self, sentence: Sentence) -> Iterator[tuple[Stated, Lookup | None]]:
        if sentence.block.kind not in ("paragraph", "item", "row"):
            return
        may_give_default = self.voices.may_give_default(sentence)
        numbers = numbers_in(self.reading, sentence)
        words = list(stated_words(sentence, numbers)) if may_give_default else []
        words = [each for each in words if not self._is_a_name(each)]
        beside: list[Stated] = [*numbers, *(each for each in words if each.is_marked or each.switch is not None)]
        if len(beside) > _MOST_VALUES:  # a run of data, not statements
            yield from ((each, _NOT_DEFINED) for each in numbers if each.is_measure)
            return
        for number in numbers:
            voice = self.voices.of(number, beside)
            if number.is_measure or voice == "default" or self._is_beside_a_name(number):
                yield number, (self._of_number(number, beside, voice) if voice != "other" else None) or _NOT_DEFINED
        for word in words:
            voice = self.voices.of(word, beside)
            if voice == "default" or (voice == "fact" and word.switch is not None and self.voices.opens_cell(word)):
                yield word, self._of_word(word, beside)

    def _is_beside_a_name(self, number: Number) -> bool:
        return any(each.kind != "word" for each in self.reading.in_sentence(number.start))

    def _is_a_name(self, word: Word) -> bool:
        """As `timeout` is in "30 by default (`timeout`)" and in "the default of `timeout` is 30"."""
        before = self.text[max(0, word.start - 8) : word.start].rstrip("`*'\" ")
        if before.endswith(("(", "（")):
            return word.switch is None
        is_subject = re.match(
            r"[`*]* (?:is|are|was|defaults?|of|option|setting)\b|[`*]*(?: ?[:：=]| 的)",
            self.text[word.end : word.end + 14],
        )
        return is_subject is not None and word.switch is None

    def _of_number(self, number: Number, beside: list[Stated], voice: Voice) -> Lookup | None:
        """None where nothing in the code is known to be what the number measures."""
        stated, is_default = in_days(number.quantity), voice == "default"
        is_wanted = partial(_may_measure, stated)
        referent = self.referents.named(number, beside, is_default, is_wanted)
        if not (referent := referent or (self.referents.described(number, is_wanted) if number.is_measure else None)):
            return None
        settings = self.referents.settings
        likely = [each for each in map(settings.with_unit, referent.likely) if each.meanings(stated)]
        if agreeing := [each for each in likely if each.agrees_with(stated)]:
            return self._agrees(referent, agreeing[0], number) if 2 * len(agreeing) > len(likely) else None
        if not likely or not self._is_sure(referent, number, is_default):
            return None
        if any(each.agrees_with(stated) or _has_digits(each, stated) for each in referent.possible):
            return None
        numbers = [each for each in beside if isinstance(each, Number) and referent.tie != "firm"]
        if any(each.agrees_with(other.quantity) for other in numbers for each in likely):
            return None  # the sentence gives the true value too, so this number is something else
        return (
            None
            if settings.is_written_near(referent.name, stated)
            else _differs(referent, likely, number, self.text, self._is_exact(referent, number, voice))
        )

    def _agrees(self, referent: Referent, setting: Setting, value: Stated) -> Lookup:
        is_exact = referent.tie == "firm" and self.voices.is_direct(value)
        return Lookup("found", "value_agrees", (setting.place,), category="other", is_exact=is_exact)

    def _is_exact(self, referent: Referent, value: Stated, voice: Voice) -> bool:
        """Whether the draft gives it as a constant's value or a named default, and the code declares another."""
        is_its_value = voice == "default" or referent.name.isupper() or self.voices.opens_cell(value)
        is_declared = all(each.standing == "declared" for each in referent.likely)
        return referent.tie == "firm" and is_its_value and is_declared and self.voices.is_direct(value)

    def _is_sure(self, referent: Referent, number: Number, is_default: bool) -> bool:
        """Whether another value in the code makes the stated one wrong."""
        values = {each.value for each in referent.likely}
        if len(values) > (3 if referent.tie == "firm" or (is_default and referent.tie != "described") else 1):
            return False
        is_incidental = referent.likely[0].standing == "incidental"
        if is_incidental and len(parts(referent.name)) < 2 and not self.is_small:
            return False
        if 0 in values and (is_incidental or referent.tie != "firm"):  # what a count starts from
            return False
        if is_default:
            return True
        before = self.text[max(0, number.start - 12) : number.start]
        is_no_amount = number.quantity.unit is None and before.endswith((" per ", " a "))  # "per 100", "inside a 200"
        if is_no_amount or _IS_A_USE.search(before) or self._is_set_so(referent.name, number):
            return False
        is_limit = {"max", "min", "limit"} & set(parts(referent.name)) and (self.is_small or referent.tie == "loose")
        is_bound = referent.tie == "firm" or is_limit
        if before.rstrip("`* \r\n").endswith("than") and not is_bound:
            return False
        return self.is_small or referent.tie == "firm" or (number.is_measure and not is_incidental)

    def _is_set_so(self, name: str, number: Number) -> bool:
        """Whether the draft itself gives the name this value somewhere else."""
        values = "|".join(map(re.escape, digits(number.quantity)))
        uses = re.finditer(rf"""{re.escape(name)}["'`]?(?: ?[=:] ?| to `?| )(?:{values})(?!\d)""", self.text)
        return any(not each.start() <= number.start < each.end() for each in uses)

    def _of_word(self, word: Word, beside: list[Stated]) -> Lookup | None:
        """A default that is a word, as in "`mode` defaults to `fast`". None for a word that may be no value."""

        def is_wanted(setting: Setting) -> bool:
            if isinstance(setting.value, bool):
                return word.switch is not None
            return isinstance(setting.value, str) and setting.value != "" and word.text.lower() not in ("true", "false")

        is_value = word.is_marked or word.text.lower() in ("true", "false")
        unsure = _NOT_DEFINED if is_value and word.text not in _NO_VALUES else None
        referent = self.referents.named(word, beside, True, is_wanted)
        if referent is None or not referent.likely:
            return unsure
        unsure = unsure or (_NOT_DEFINED if word.text not in _NO_VALUES and self._may_be_value(word) else None)
        if agreeing := [each for each in referent.likely if _is_spelt(each, word)]:
            return self._agrees(referent, agreeing[0], word) if 2 * len(agreeing) > len(referent.likely) else unsure
        values = {each.value for each in referent.likely}
        if word.text in _NO_VALUES or len(values) > 2 or any(_may_be(each, word) for each in referent.possible):
            return unsure
        is_switch = all(isinstance(each, bool) for each in values)
        is_direct = self.voices.is_direct(word)
        is_sure = referent.tie == "firm" or (is_value and is_direct if referent.tie == "loose" else len(values) == 1)
        if not is_sure or not (is_switch or self._is_a_string(word, referent)):
            return unsure
        spelt = [str(each).lower() if isinstance(each, bool) and word.text.islower() else str(each) for each in values]
        actual = spelt[0] if len(spelt) == 1 and (is_value or not is_switch) else None
        places = tuple(each.place for each in referent.likely)
        why, is_exact = (
            f"{_title(referent)} is {' or '.join(sorted(spelt))}.",
            is_value and self.voices.of(word, beside) == "default" and self._is_exact(referent, word, "default"),
        )
        return Lookup("wrong", "value_differs", places, actual, why, "other", is_exact=is_exact)

    def _may_be_value(self, word: Word) -> bool:
        return not word.text.isalpha() or word.text.isupper() or self.judge.index.as_string(word.text) is not None

    def _is_a_string(self, word: Word, referent: Referent) -> bool:
        """Whether the word is meant as the string itself, and not as a description or the name of a constant."""
        if self.text[word.start - 1 : word.start] in ("'", '"', "“"):
            return True
        last = word.text.rpartition(".")[2]
        if not last.islower() and last.isidentifier() and self.judge.table.types(last):
            return False
        if "_" in last and self.judge.table.declared(last):
            return False
        is_cell = self.voices.opens_cell(word) and referent.tie == "firm" and word.switch is None
        return word.is_marked or (is_cell and word.text.islower()) or self._may_be_value(word)


def _may_measure(stated: Quantity, setting: Setting) -> bool:
    is_time = stated.unit is not None and stated.unit.dimension == "time"
    return bool(setting.meanings(stated)) and not (is_time and _COUNTS.intersection(parts(setting.place.name)[-1:]))


def _has_digits(setting: Setting, stated: Quantity) -> bool:
    """Whether it would agree if the code, which does not say, counted in the draft's unit."""
    amount = setting.amount
    return amount is not None and amount.unit is None and amount.value == stated.value


def _is_spelt(setting: Setting, word: Word) -> bool:
    if isinstance(setting.value, bool):
        return setting.value is word.switch
    is_member = setting.place.kind == "member" and word.text.rpartition(".")[2] == setting.place.name
    return is_member or word.text in (setting.value, repr(setting.value)[1:-1])


def _may_be(setting: Setting, word: Word) -> bool:
    """Whether the word may be a loose way to give the value: a path's last part, or a bare word in another case."""
    if not isinstance(setting.value, str):
        return _is_spelt(setting, word)
    mine, theirs = word.text.strip("./"), setting.value.strip("./")
    is_ending = any(one.endswith((f".{other}", f"/{other}")) for one, other in ((mine, theirs), (theirs, mine)))
    is_loose = not word.is_marked and folded(mine) == folded(theirs) and mine.isalpha()
    return _is_spelt(setting, word) or mine == theirs or is_ending or is_loose or re.search("[{%$]", theirs) is not None


def _title(referent: Referent) -> str:
    place = referent.likely[0].place
    return place.full_name if place.name not in ("", "default") else referent.name


def _differs(referent: Referent, settings: list[Setting], number: Number, text: str, is_exact: bool) -> Lookup:
    stated = in_days(number.quantity)
    written = {in_unit(each.meanings(stated)[0], stated.unit) for each in settings}
    unit = text[number.digits_end : number.end]
    is_scaled = re.match(r"[kKMB万亿]\b|[ -](?:hundred|thousand|million|\w+ )", unit) or stated is not number.quantity
    is_sole = len(written) == 1 == len({each.value for each in referent.possible if each.standing == "declared"})
    actual = written.pop() if is_sole and not is_scaled else None
    why = f"{_title(referent)} is {' or '.join(dict.fromkeys(str(each.value) for each in settings))}."
    places = tuple(each.place for each in settings)
    if stated.unit and not all(each.amount and each.amount.unit for each in settings):
        # The code may count in any unit, such as cents or minutes. So it must differ in all, and none can be offered.
        ratios = {
            stated.value * stated.unit.sizes[0] / each.amount.value
            for each in settings
            if each.amount and each.amount.value
        }
        is_exact &= all(ratio.normalize().as_tuple().digits not in _UNIT_RATIOS for ratio in ratios)
        actual = None if is_exact else actual
    return Lookup("wrong", "value_differs", places, actual and actual + unit, why, "other", is_exact=is_exact)
