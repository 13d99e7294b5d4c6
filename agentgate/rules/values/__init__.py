"""Compares a stated number or default with the value that the code gives the same thing.

`stated` finds the draft's values and the names that each may belong to. `settings` finds what the code gives a name.
A value is wrong only if it differs from every setting that the draft may mean.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from agentgate.rules.lookup import Lookup, ruling
from agentgate.rules.mentions import Mention
from agentgate.rules.names import MentionChecker
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import folded, parts
from agentgate.rules.values.settings import MOST_FILES, Setting, SettingIndex, distinct, in_days, in_unit, most_reliable
from agentgate.rules.values.stated import (
    LinkStrength,
    Number,
    Stated,
    ValueContext,
    ValueRole,
    Word,
    numbers_in,
    stated_words,
)
from agentgate.text.outline import Sentence
from agentgate.text.quantities import Quantity
from agentgate.text.words import stems

_NO_SETTINGS = ("class", "function", "module", "enum", "alias")
_UNSAID = stems("default max maximum num number count limit ms sec seconds")
_Wanted = Callable[[Setting], bool]
_MOST_VALUES = 12
_NO_VALUES = ("None", "null", "undefined", "nil", "none", "empty", "unset", "required")
_COUNTS = frozenset({"retries", "attempts", "tries", "count", "port", "workers", "threads", "connections"})
_UNIT_RATIOS = [tuple(map(int, digits)) for digits in ("1", "6", "36", "864", "1024", "1048576")]
_IS_SUBJECT = re.compile(r"[`*]* (?:is|are|was|defaults?|of|option|setting)\b|[`*]*(?: ?[:：=]| 的)")
_IS_A_USE = re.compile(r"(?:` to|\bor|least|(?:`|_[A-Za-z]+) at) [`*]*$|[a-z]: $")
_NO_SUCH_VALUE = "No constant, default or setting in the code is known to hold this value."
_NOT_DEFINED = Lookup("open", "value_not_defined", why=_NO_SUCH_VALUE, category="other")


@dataclass(frozen=True)
class Candidates:
    """The settings in the code that a stated value may be said of."""

    name: str
    link: LinkStrength
    likely: list[Setting]
    possible: list[Setting]
    """With those that it may yet mean. A value that agrees with one of these is not wrong."""
    has_owner: bool = False

    @property
    def title(self) -> str:
        place = self.likely[0].place
        return place.full_name if place.name not in ("", "default") else self.name


class ValueChecker:
    def __init__(self, checker: MentionChecker) -> None:
        self.checker, self.draft, self.text = checker, checker.draft, checker.draft.text
        self.is_small = checker.index.is_small
        self.context = ValueContext(checker.draft, self.is_small)
        self.settings = checker.library.derived(SettingIndex)
        self._lookups: dict[int, tuple[Stated, Lookup]] = {}
        for sentence in self.draft.outline.sentences:
            self._lookups |= {value.start: (value, result) for value, result in self._compare(sentence) if result}

    def rulings(self, case: Case) -> Iterator[Ruling]:
        """For the values that are no mentions."""
        taken = {each.start for each in self.draft.mentions.found}
        for value, result in self._lookups.values():
            if isinstance(value, Number) or value.start not in taken:
                yield ruling(case, result, value.start, value.end)

    def default_at(self, mention: Mention) -> tuple[bool, Lookup | None]:
        """Whether the mention is given as a default, and the answer. With none, it is to be checked as a name."""
        value, result = self._lookups.get(mention.start, (None, _NOT_DEFINED))
        if not isinstance(value, Word):
            return False, None
        is_answered = result is not _NOT_DEFINED or mention.kind == "word" or value.switch is not None
        return True, replace(result, span=(value.start, value.end)) if is_answered else None

    def _compare(self, sentence: Sentence) -> Iterator[tuple[Stated, Lookup | None]]:
        numbers = numbers_in(self.draft, sentence)
        may_give_default = self.context.may_give_default(sentence)
        words = list(stated_words(sentence, numbers)) if may_give_default else []
        words = [each for each in words if not self._is_a_name(each)]
        beside: list[Stated] = [*numbers, *(each for each in words if each.is_marked or each.switch is not None)]
        if len(beside) > _MOST_VALUES:  # a run of data, not statements
            yield from ((each, _NOT_DEFINED) for each in numbers if each.is_measure)
            return
        has_name = any(each.kind != "word" for each in self.draft.in_sentence(sentence.start))
        for number in numbers:
            if not (number.is_measure or may_give_default or self.context.has_subject(sentence)):
                yield from [(number, _NOT_DEFINED)] if has_name else ()  # whatever its role, it is said of nothing
                continue
            role = self.context.of(number, beside)
            if number.is_measure or role == "default" or has_name:
                yield number, (self._of_number(number, beside, role) if role != "other" else None) or _NOT_DEFINED
        for word in words:
            role = self.context.of(word, beside)
            if role == "default" or (role == "fact" and word.switch is not None and self.context.opens_cell(word)):
                yield word, self._of_word(word, beside)

    def _is_a_name(self, word: Word) -> bool:
        """As `timeout` is in "30 by default (`timeout`)" and in "the default of `timeout` is 30"."""
        is_aside = self.text[max(0, word.start - 8) : word.start].rstrip("`*'\" ").endswith(("(", "（"))
        return word.switch is None and bool(is_aside or _IS_SUBJECT.match(self.text[word.end : word.end + 14]))

    def _of_number(self, number: Number, beside: list[Stated], role: ValueRole) -> Lookup | None:
        """None where nothing in the code is known to be what the number measures."""
        stated, is_default = in_days(number.quantity), role == "default"
        is_wanted = partial(_may_measure, stated)
        subject = self._named(number, beside, is_default, is_wanted)
        if not (subject := subject or (self._described(number, is_wanted) if number.is_measure else None)):
            return None
        likely = [each for each in subject.likely if each.meanings(stated)]
        if agreeing := [each for each in likely if each.agrees_with(stated)]:
            return self._agrees(subject, agreeing[0], number) if 2 * len(agreeing) > len(likely) else None
        if not likely or not self._is_sure(subject, number, is_default):
            return None
        # Where the code gives no unit, it may count in the draft's.
        bare = [each.amount.value for each in subject.possible if each.amount and not each.amount.unit]
        if stated.value in bare or any(each.agrees_with(stated) for each in subject.possible):
            return None
        numbers = [each for each in beside if isinstance(each, Number) and subject.link != "firm"]
        if any(each.agrees_with(other.quantity) for other in numbers for each in likely):
            return None  # the sentence gives the true value too, so this number is something else
        if self.settings.is_written_near(subject.name, stated):
            return None
        return _differs(subject, likely, number, self.text, self._is_exact(subject, number, role))

    def _named(self, value: Stated, beside: list[Stated], is_default: bool, is_wanted: _Wanted) -> Candidates | None:
        """A subject with no settings is one that the draft names, but whose value the code does not show."""
        unknown = None
        for mention, link in self.context.names(value, beside, is_default):
            if unknown and link != "firm":
                break
            subject = self._subject(mention, link, is_wanted)
            if any(each.place.kind == "member" and each.value == mention.text for each in subject.likely):
                continue  # one of an enum's values
            if subject.likely:
                return subject
            is_owner = any(each.kind in _NO_SETTINGS for each in self.checker.look_up(mention).definitions)
            unknown = unknown or (subject if link == "firm" and not is_owner and mention.kind != "word" else None)
        return unknown

    def _subject(self, mention: Mention, link: LinkStrength, is_wanted: _Wanted) -> Candidates:
        """The values that the code gives to what the mention names: on its owner if that is known, else anywhere."""
        result, (holder, _, name) = self.checker.look_up(mention), mention.text.rpartition(".")
        if result.answer in ("wrong", "suspect") or (result.answer == "no_claim" and holder):
            return Candidates(name, link, [], [])
        owned = [each for found in result.definitions for each in self.settings.of(found) if is_wanted(each)]
        if owned and result.reason in ("member_of_owner", "argument_of_owner"):
            return Candidates(name, link, owned, owned, has_owner=True)
        possible = distinct([*(each for each in self.settings.called(name) if is_wanted(each)), *owned])
        is_one_word = mention.kind == "flag" and mention.text[2:].isalpha()  # any function may have a `limit`
        flags = [each for each in possible if each.place.kind == "flag"]
        possible = flags or [each for each in possible if not is_one_word or each.place.kind != "parameter"]
        found = most_reliable(possible)
        defaults = [each for each in found if "default" in f"{each.place.path} {each.place.full_name}".lower()]
        likely = (owned if result.reason == "beside_its_peers" else []) or defaults
        is_too_common = mention.is_plain and len(self.settings.files_giving(name)) > MOST_FILES  # not all are read
        return Candidates(name, link, likely or ([] if is_too_common else found), possible)

    def _described(self, value: Stated, is_wanted: _Wanted) -> Candidates | None:
        """In a small source, the one constant whose words the clause has: "retries 3 times" for `MAX_RETRIES`."""
        said = stems(self.text[slice(*self.context.clause(value.start))])
        constants = [each for each in self.settings.constants if set() < stems(each.place.name) - _UNSAID <= said]
        found = list(filter(is_wanted, constants))
        return Candidates(found[0].place.name, "described", found, found) if len(found) == 1 else None

    def _agrees(self, subject: Candidates, setting: Setting, value: Stated) -> Lookup:
        is_exact = subject.link == "firm" and self.context.is_direct(value)
        return Lookup("found", "value_agrees", (setting.place,), category="other", is_exact=is_exact)

    def _is_exact(self, subject: Candidates, value: Stated, role: ValueRole) -> bool:
        """Whether the draft gives it as a constant's value or a named default, and the code declares another."""
        # Words in front of a constant may say where it has another value: "In production, `PORT` is 443."
        opens_sentence = value.sentence.text.lstrip("`*").startswith((subject.name, "The "))
        is_its_value = (
            role == "default" or (subject.name.isupper() and opens_sentence) or self.context.opens_cell(value)
        )
        is_declared = all(each.origin == "declared" and not each.is_in_a_local_object for each in subject.likely)
        # A large source may give an ordinary word, such as `jobs`, a value in more ways than were found.
        is_distinct = subject.has_owner or self.is_small or not (subject.name.isalpha() and subject.name.islower())
        return subject.link == "firm" and is_its_value and is_declared and is_distinct and self.context.is_direct(value)

    def _is_sure(self, subject: Candidates, number: Number, is_default: bool) -> bool:
        """Whether another value in the code makes the stated one wrong."""
        values = {each.value for each in subject.likely}
        if len(values) > (3 if subject.link == "firm" or (is_default and subject.link != "described") else 1):
            return False
        is_incidental = subject.likely[0].origin == "incidental"
        if is_incidental and len(parts(subject.name)) < 2 and not self.is_small:
            return False
        if 0 in values and (is_incidental or subject.link != "firm"):  # what a count starts from
            return False
        if is_default:
            return True
        if _IS_A_USE.search(self.text[max(0, number.start - 12) : number.start]):
            return False
        return self.is_small or subject.link == "firm" or (number.is_measure and not is_incidental)

    def _of_word(self, word: Word, beside: list[Stated]) -> Lookup | None:
        """A default that is a word, as in "`mode` defaults to `fast`". None for a word that may be no value."""

        def is_wanted(setting: Setting) -> bool:
            if isinstance(setting.value, bool):
                return word.switch is not None
            return isinstance(setting.value, str) and setting.value != "" and word.text.lower() not in ("true", "false")

        is_value = word.is_marked or word.text.lower() in ("true", "false")
        unsure = _NOT_DEFINED if is_value and word.text not in _NO_VALUES else None
        subject = self._named(word, beside, True, is_wanted)
        if subject is None or not subject.likely:
            return unsure
        unsure = unsure or (_NOT_DEFINED if word.text not in _NO_VALUES and self._may_be_value(word) else None)
        if agreeing := [each for each in subject.likely if _is_spelt(each, word)]:
            return self._agrees(subject, agreeing[0], word) if 2 * len(agreeing) > len(subject.likely) else unsure
        values = {each.value for each in subject.likely}
        if word.text in _NO_VALUES or len(values) > 2 or any(_may_be(each, word) for each in subject.possible):
            return unsure
        is_switch = all(isinstance(each, bool) for each in values)
        is_direct = self.context.is_direct(word)
        is_sure = subject.link == "firm" or (is_value and is_direct if subject.link == "loose" else len(values) == 1)
        if not is_sure or not (is_switch or self._is_a_string(word, subject)):
            return unsure
        spelt = [str(each).lower() if isinstance(each, bool) and word.text.islower() else str(each) for each in values]
        actual = spelt[0] if len(spelt) == 1 and (is_value or not is_switch) else None
        places = tuple(each.place for each in subject.likely)
        why = f"{subject.title} is {' or '.join(sorted(spelt))}."
        is_exact = is_value and self.context.of(word, beside) == "default" and self._is_exact(subject, word, "default")
        return Lookup("wrong", "value_differs", places, actual, why, "other", is_exact=is_exact)

    def _may_be_value(self, word: Word) -> bool:
        return not word.text.isalpha() or word.text.isupper() or self.checker.index.as_string(word.text) is not None

    def _is_a_string(self, word: Word, subject: Candidates) -> bool:
        """Whether the word is meant as the string itself, and not as a description or the name of a constant."""
        if self.text[word.start - 1 : word.start] in ("'", '"', "“"):
            return True
        last = word.text.rpartition(".")[2]
        if not (last.isalpha() and last.islower()) and self.checker.table.declared(last):
            return False
        is_cell = self.context.opens_cell(word) and subject.link == "firm" and word.switch is None
        return word.is_marked or (is_cell and word.text.islower()) or self._may_be_value(word)


def _may_measure(stated: Quantity, setting: Setting) -> bool:
    is_time = stated.unit is not None and stated.unit.dimension == "time"
    return bool(setting.meanings(stated)) and not (is_time and _COUNTS.intersection(parts(setting.place.name)[-1:]))


def _is_spelt(setting: Setting, word: Word) -> bool:
    if isinstance(setting.value, bool):
        return setting.value is word.switch
    is_member = setting.place.kind == "member" and word.text.rpartition(".")[2] == setting.place.name
    return is_member or word.text.replace("\\|", "|") in (setting.value, repr(setting.value)[1:-1])


def _may_be(setting: Setting, word: Word) -> bool:
    """Whether the word may be a loose way to give the value: a path's last part, or a bare word in another case."""
    if not isinstance(setting.value, str):
        return _is_spelt(setting, word)
    mine, theirs = word.text.strip("./"), setting.value.strip("./")
    is_ending = any(one.endswith((f".{other}", f"/{other}")) for one, other in ((mine, theirs), (theirs, mine)))
    is_loose = not word.is_marked and folded(mine) == folded(theirs) and mine.isalpha()
    return _is_spelt(setting, word) or mine == theirs or is_ending or is_loose or re.search("[{%$]", theirs) is not None


def _differs(subject: Candidates, settings: list[Setting], number: Number, text: str, is_exact: bool) -> Lookup:
    stated = in_days(number.quantity)
    written = {in_unit(each.meanings(stated)[0], stated.unit) for each in settings}
    unit = text[number.digits_end : number.end]
    is_scaled = re.match(r"[kKMB万亿]\b|[ -](?:hundred|thousand|million|\w+ )", unit) or stated is not number.quantity
    is_sole = len(written) == 1 == len({each.value for each in subject.possible if each.origin == "declared"})
    actual = written.pop() if is_sole and not is_scaled else None
    why = f"{subject.title} is {' or '.join(dict.fromkeys(str(each.value) for each in settings))}."
    places = tuple(each.place for each in settings)
    is_exact &= not re.fullmatch(r"0\d+|[1-9]\d{0,2}\.000", text[number.start : number.digits_end])  # octal, or grouped
    if stated.unit and not all(each.amount and each.amount.unit for each in settings):
        # The code may count in any unit, such as cents or minutes. So it must differ in all, and none can be offered.
        amounts = [each.amount.value for each in settings if each.amount and each.amount.value]
        ratios = {stated.value * stated.unit.sizes[0] / amount for amount in amounts}
        is_exact &= all(ratio.normalize().as_tuple().digits not in _UNIT_RATIOS for ratio in ratios)
        actual = None if is_exact else actual
    return Lookup("wrong", "value_differs", places, actual and actual + unit, why, "other", is_exact=is_exact)
