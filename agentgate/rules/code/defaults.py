"""Compares a stated number, or a stated default, with the value that the code gives the same thing."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from agentgate.core.words import FILLER
from agentgate.extract.mention import Mention
from agentgate.extract.stance import is_hedged
from agentgate.rules.code.finding import Finding, Place
from agentgate.rules.code.foreign import BUILT_IN
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.numbers import Number, in_unit, numbers
from agentgate.rules.code.rulings import ruling, unsettled
from agentgate.rules.code.settings import Setting, Settings, telling_words
from agentgate.rules.rule import Case, Ruling

_SAYS_DEFAULT = re.compile(r"default|out of the box|unless|built-in|默认|缺省|デフォルト|défaut|defecto", re.IGNORECASE)
_SAYS_CHOICE = re.compile(
    r"\b(?:you|set|sets|setting|raise|increase|lower|reduce|bump|change|pass|try|if|when|recommend\w*|e\.g"
    r"|example|should|from|than|least|between|proposed|new|target)\b|设置|设为|改为|调|建议",
    re.IGNORECASE,
)
_SAYS_WE = re.compile(r"\b(?:we|our|ours)\b|我们", re.IGNORECASE)
_DEFAULT_IS = re.compile(
    r"(?:defaults? to|default(?: [\w`]+){0,4} is|default:?|默认值?[为是]?)\s*[`\"'“]*$", re.IGNORECASE
)
_EQUATES = re.compile(r"(?:\w+ )?\(|is|are|of|is set to|[为是（]|\(?(?:HTTP|status) ?(?:code)?")
_DEFAULT_OF_TOPIC = re.compile(r"(?:[Dd]efaults?(?: value)?(?: is| to| of)?|默认值?[为是]?)[:：]?[\s`*]*$")
_BY_DEFAULT = re.compile(r"[`\"'”]* by default")
_CLAUSE_END = re.compile(r"[;；，]|, (?!which)| and | but | so | while ")
_MOST_NUMBERS = 12
_NO_VALUE = "No constant, default or setting in the code is known to be what this number measures."
_NO_VALUES = ("None", "null", "undefined")


class Defaults:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.reading, self.text = judge, judge.reading, judge.reading.text
        self.settings, self.is_small = judge.library.derived(Settings), judge.index.is_small

    def rulings(self, case: Case) -> Iterator[Ruling]:
        """For the values that are no mentions."""
        for beside in numbers(self.reading):
            for number in beside:
                if compared := self.of_number(number, beside):
                    yield ruling(case, compared, number.start, number.end)
                elif self.is_worth_a_check(number):
                    yield unsettled(number.start, number.end, "other", "value_not_defined", _NO_VALUE)

    def is_worth_a_check(self, number: Number) -> bool:
        """A number with no unit is a claim where it is a default, or stands beside a name."""
        named = any(each.kind != "word" for each in self.reading.in_sentence(number.start))
        return number.is_measure or named or self._says_default(number.start)

    def of_number(self, number: Number, beside: list[Number]) -> Finding | None:
        """None where nothing in the code is known to be what the number measures."""
        stated = number.quantity
        if len(beside) > _MOST_NUMBERS:  # a run of data, not statements
            return None
        subject, settings = self._subject(number, beside)
        is_owned = subject is not None
        if subject is None and (self.is_worth_a_check(number) or self.is_small):
            settings, is_owned = self._described(number)
            near = _said(self.text[slice(*self._clause(number.start))])
            if not (is_owned or self.is_small) and (spot := self.settings.given_to_words(stated, near)):
                return _agrees(spot)
        settings = [each for each in settings if each.meanings(stated)]
        if agreeing := [each for each in settings if each.agrees_with(stated)]:
            return _agrees(agreeing[0].place) if 2 * len(agreeing) > len(settings) else None
        values = {each.value for each in settings}
        if not values or not self._is_stated_as_fact(number, subject, is_owned):
            return None
        if len(values) > 1 and not (subject and self._says_default(number.start) and len(values) <= 3):
            return None
        if any(each.agrees_with(other.quantity) for other in beside for each in settings):
            return None  # the sentence gives the true value too, so this number is something else
        if self.settings.is_written_near(
            subject.text.rpartition(".")[2] if subject else settings[0].place.name, stated
        ):
            return None
        return _differs(settings, number, self.text)

    def _described(self, number: Number) -> tuple[list[Setting], bool]:
        """The settings that the sentence names in words, and whether an owner or a long name makes that sure."""
        near, wider = _said(self.text[slice(*self._clause(number.start))]), _said(number.sentence.text[:600])
        named = [
            each for each in self.reading.around(Mention("word", "", number.start, "bare"), 1) if each.kind == "name"
        ]
        members = [each for owner in named[:6] for each in self.judge.names.owners.scope_of(owner).members]
        holders = {
            each.owner
            for one in named[:6]
            for each in self.judge.finding(one).definitions[:2]
            if each.kind != "function"
        }
        members += [each for holder in holders if holder and holder.kind != "module" for each in holder.members]
        owned = self.settings.described(near, wider, members) if members else []
        found = [each for each in owned if each.suits(number.quantity)]
        is_owned = bool(found)
        found = found or [each for each in self.settings.described(near, wider) if each.suits(number.quantity)]
        return found, is_owned or any(len(telling_words(each.place.name)) > 2 for each in found)

    def _clause(self, at: int) -> tuple[int, int]:
        sentence = self.reading.outline.sentence_at(at)
        start, end = max(sentence.start, at - 300), min(sentence.end, at + 300)
        cuts = [] if sentence.block.kind == "row" else list(_CLAUSE_END.finditer(self.text, start, end))
        start = max([start, *(cut.end() for cut in cuts if cut.end() <= at)])
        return start, min([end, *(cut.start() for cut in cuts if cut.start() > at)])

    def _column_title(self, at: int) -> str:
        sentence = self.reading.outline.sentence_at(at)
        column = sentence.text.count("|", 0, at - sentence.start)
        return "".join(sentence.block.headings[-1].split("|")[column : column + 1])

    def _says_default(self, at: int) -> bool:
        sentence = self.reading.outline.sentence_at(at)
        if sentence.block.kind == "row":
            cell = self.text[self.text.rfind("|", sentence.start, at) + 1 : at][-40:]
            return _SAYS_DEFAULT.search(self._column_title(at) + cell) is not None
        return bool(_SAYS_DEFAULT.search(self.text, *self._clause(at)) or _SAYS_DEFAULT.search(sentence.text, 0, 16))

    def _is_stated_as_fact(self, number: Number, subject: Mention | None, is_owned: bool) -> bool:
        """Whether the draft gives it as the code's value, and not as one that somebody chooses."""
        before = self.text[self._clause(number.start)[0] : number.start]
        if self._says_default(number.start):
            since_default = _SAYS_DEFAULT.split(before)[-1]
            is_choice = _SAYS_CHOICE.search(since_default) or _SAYS_WE.search(since_default)
            return not is_choice or number.sentence.block.kind == "row"
        if number.sentence.block.kind == "row":
            rest_of_cell = before.rpartition("|")[2] + self.text[number.end : number.sentence.end].partition("|")[0]
            is_alone = not rest_of_cell.strip(" `*") and not _SAYS_CHOICE.search(self._column_title(number.start))
            return is_alone and (subject is not None or self.is_small)
        if not self.is_small and _SAYS_WE.search(before):  # the writer's own setting, where the source is a library
            return False
        if _SAYS_CHOICE.search(before) or is_hedged(number.sentence, number.start):
            return False
        if subject is None:
            return self.is_small or (is_owned and number.is_measure)
        gap = self.text[min(subject.end, number.end) : max(subject.start, number.start)]
        if gap.strip() in ("=", ":") or subject.is_called or len(gap) > 60 or " or " in gap:
            return False
        return self.is_small or number.is_measure or _EQUATES.fullmatch(gap.strip("`* ")) is not None

    def _subject(self, number: Number, beside: list[Number]) -> tuple[Mention | None, list[Setting]]:
        """The nearest name that has a number, among those that are nearer to this number than to any other."""

        def distance(mention: Mention, other: Number) -> int:
            gap = self.text[min(mention.end, other.end) : max(mention.start, other.start)][:400]
            return len(gap) + 40 * len(_CLAUSE_END.findall(gap))

        named = [each for each in self.reading.in_sentence(number.start)[:30] if each.kind not in ("route", "path")]
        if number.sentence.block.kind != "row":
            named = [each for each in named if each.kind != "word" or each.is_labelled]
            mine = [each for each in named if min(beside, key=partial(distance, each)) is number]
            named = sorted(mine, key=lambda each: distance(each, number))[:4] or self._topic(number.start, named)
        for mention in named[:4]:
            if found := self._settings(mention, lambda each: each.is_number):
                return mention, found
        return None, []

    def _topic(self, at: int, named: list[Mention]) -> list[Mention]:
        """What "Default: 30" or "It defaults to 30" is said of: the name that opens the item, sentence or section."""
        sentence, here = self.reading.outline.sentence_at(at), Mention("word", "", at, "bare")
        if named or not _DEFAULT_OF_TOPIC.search(self.text, max(sentence.start, at - 60), at):
            return []
        opening = self.reading.in_sentence(sentence.block.start)[:1] if sentence.block.kind == "item" else []
        earlier = [each for each in self.reading.around(here, 1) if each.start >= sentence.block.start]
        for found in (opening, earlier, self.reading.in_heading(here)):
            names = [each for each in found if each.kind in ("name", "flag") and each.text not in BUILT_IN]
            if len(names) == 1:
                return names
        return []

    def _settings(self, mention: Mention, is_wanted: Callable[[Setting], bool]) -> list[Setting]:
        """The values that the code gives to what the mention names: on its owner if that is known, else anywhere."""
        finding = self.judge.finding(mention)
        if finding.answer != "found" and finding.reason != "no_owner_named":
            return []
        owned = [each for found in finding.definitions for each in self.settings.of(found) if is_wanted(each)]
        if owned and finding.reason not in ("defined", "used_in_code"):
            return owned
        found = owned + [each for each in self.settings.called(mention.text.rpartition(".")[2]) if is_wanted(each)]
        company = {each.text for each in mention.peers[:30]} - {mention.text}
        owners = [
            *finding.definitions,
            *(each for scope in self.judge.names.owners.in_context(mention) for each in scope.owners[:1]),
        ]
        files = {_stem(each.path) for each in owners}
        narrowings = (
            [each for each in found if _stem(each.place.path) in files and finding.reason != "defined"],
            [each for each in found if "default" in each.place.full_name.lower()],
            [each for each in found if each.place.owner and sum(map(bool, map(each.place.owner.member, company))) > 1],
        )
        is_too_common = mention.is_plain and (
            len({each.value for each in found}) > 1 or self.judge.table.count_files(mention.text) > 8
        )
        return next(filter(None, narrowings), [] if is_too_common else found)

    def is_stated_default(self, mention: Mention) -> bool:
        """Whether the draft gives the mention as the default of something."""
        if mention.marking == "block" or mention.parent or mention.kind not in ("name", "literal", "word"):
            return False
        if self.reading.sentence(mention).block.kind == "row" and _SAYS_DEFAULT.search(
            self._column_title(mention.start)
        ):
            return self.text[max(0, mention.start - 8) : mention.start].rstrip(" `*\"'").endswith("|")
        before = _DEFAULT_IS.search(self.text, max(0, mention.start - 60), mention.start)
        return bool(before or _BY_DEFAULT.match(self.text, mention.end))

    def of_text(self, mention: Mention) -> Finding | None:
        """A default that is a word, as in "`mode` defaults to `fast`"."""
        if mention.text in _NO_VALUES or mention.is_called or "." in mention.text:
            return None
        kind = bool if mention.text.lower() in ("true", "false") else str

        def is_wanted(setting: Setting) -> bool:
            return isinstance(setting.value, kind) and setting.value != "" and setting.place.kind != "member"

        is_row = self.reading.sentence(mention).block.kind == "row"
        earlier = [each for each in self.reading.in_sentence(mention.start)[:30] if each.start < mention.start]
        named = [each for each in earlier if each.kind in ("name", "flag") or (is_row and each is earlier[0])]
        named = [each for each in named if self.judge.finding(each).category != "R1"]
        named = named or self._topic(mention.start, [])
        settings = self._settings(named[0 if is_row else -1], is_wanted) if named else []
        if not named:
            said = _said(self.text[self._clause(mention.start)[0] : mention.start])
            settings = list(filter(is_wanted, self.settings.described(said, said)))
        spelt = {_spelt(each.value, mention.text): each for each in settings}
        if mention.text in spelt:
            return _agrees(spelt[mention.text].place) if len(spelt) == 1 or kind is str else None
        is_prose = mention.kind == "word" and kind is str and not is_row
        if len(spelt) != 1 or is_prose or not (named or self.is_small) or self.judge.table.types(mention.text):
            return None
        ((actual, setting),) = spelt.items()
        why = f"{setting.place.full_name} is {actual}."
        return Finding("wrong", "value_differs", (setting.place,), actual, why, "other")


def _said(text: str) -> set[str]:
    return {word for word in parts(text) if word not in FILLER and word.isalpha()}


def _stem(path: str) -> str:
    """What a file of declarations shares with the file that implements them."""
    return path.rpartition("/")[2].partition(".")[0]


def _spelt(value: object, like: str) -> str:
    return str(value).lower() if isinstance(value, bool) and like.islower() else str(value)


def _agrees(place: Place) -> Finding:
    return Finding("found", "value_agrees", (place,), category="other")


def _differs(settings: list[Setting], number: Number, text: str) -> Finding:
    digits = {in_unit(each.meanings(number.quantity)[0], number.quantity.unit) for each in settings}
    unit = text[number.digits_end : number.end]
    is_scaled = re.match(r"[kKMB万亿]\b|[ -](?:hundred|thousand|million|\w+ )", unit)
    actual = digits.pop() if len(digits) == 1 and not is_scaled else None
    why = f"{settings[0].place.full_name} is {' or '.join(dict.fromkeys(str(each.value) for each in settings))}."
    places = tuple(each.place for each in settings)
    return Finding("wrong", "value_differs", places, actual and actual + unit, why, "other")
