"""What a stated value is said of, and the values that the code gives to that."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from agentgate.core.outline import Sentence
from agentgate.core.words import FILLER
from agentgate.extract.mention import Mention
from agentgate.rules.code.descriptions import Descriptions, count_said, said_in, telling_words
from agentgate.rules.code.foreign import BUILT_IN
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.settings import Setting, Settings, best_standing, distinct
from agentgate.rules.code.voice import Stated, Voices
from agentgate.sources.definitions import Definition

Tie = Literal["firm", "loose", "owned", "described"]
"""`firm`: only linking words stand between name and value. `owned`: described, among the members of a named owner."""

_LINKS = FILLER - {"for", "in", "on", "from", "than", "and", "or", "but", "when", "while", "where"} | frozenset(
    """default defaults defaulting value option setting parameter argument flag field property attribute variable env
    environment config constant set currently only just both all each normally out box starts equals
    int integer float number string str bool boolean optional""".split()  # noqa: SIM905
)
_HAN_LINKS = re.compile("默认|缺省|情况下|参数|选项|配置项?|属性|最多|使用|[的值为是都均则其它取了]")
_POINTS_TO_NAME = re.compile(
    r"(?:(?P<aside>[(（] ?(?:see |via |the (?:default )?)?)"
    r"|\b(?:(?:controlled|governed|set|given|configured?|changed?|raised?|tuned?|adjust\w*)"
    r" (?:it |this )?(?:by|with|through)"
    r"|see|via|unless|default (?:value )?(?:for|of))(?: the)? |由 ?|通过 ?|对应(?:参数|配置项?)? ?)[`*]*$"
)
_ASSIGNS = re.compile(
    r"""(?P<name>(?:--)?[A-Za-z_][\w.-]*)["']?\]?(?: *[:=] *| (?=\d))(?=[-\d"']|[Tt]rue|[Ff]alse|\w+,?\s*$)"""
)
_NO_SETTINGS = ("class", "function", "module", "enum", "alias")
_Wanted = Callable[[Setting], bool]


@dataclass(frozen=True)
class Subject:
    name: str
    tie: Tie
    likely: list[Setting]
    possible: list[Setting]
    """With those that it may yet mean. A value that agrees with one of these is not wrong."""
    is_settled: bool = False
    """The code calls the likely ones defaults, so what it merely passes somewhere does not count."""


class Subjects:
    def __init__(self, judge: Judge, voices: Voices) -> None:
        self.judge, self.reading, self.text, self.voices = judge, judge.reading, judge.reading.text, voices
        self.settings, self.descriptions = judge.library.derived(Settings), judge.library.derived(Descriptions)

    def named(self, value: Stated, beside: list[Stated], is_default: bool, is_wanted: _Wanted) -> Subject | None:
        """A subject with no settings is one that the draft names, but whose value the code does not show."""
        unknown = None
        for mention, tie in self._names(value, beside, is_default):
            if unknown and tie != "firm":
                break
            if not self.text[value.start].isdigit() and self.judge.finding(mention).reason == "member_of_enum":
                continue  # another of the values
            subject = self._subject(mention, tie, value, is_wanted)
            if subject.likely:
                clause = self.text[slice(*self.voices.clause(value.start))]
                is_foreign = tie == "loose" and self.descriptions.is_of_another(
                    clause, subject.name, subject.likely[0].place
                )
                return Subject(subject.name, tie, [], []) if is_foreign else subject
            is_owner = any(each.kind in _NO_SETTINGS for each in self.judge.finding(mention).definitions)
            unknown = unknown or (subject if tie == "firm" and not is_owner and mention.kind != "word" else None)
        return unknown

    def _names(self, value: Stated, beside: list[Stated], is_default: bool) -> Iterator[tuple[Mention, Tie]]:
        """The names that it may be said of, likeliest first."""
        start, (first, last) = self.reach(value), self.voices.bounds(value.start)
        starts = {each.start for each in beside}
        names = [
            each for each in self.reading.in_sentence(value.start)[:40] if _may_name(each) and each.start not in starts
        ]
        earlier = max([start, *(each.end for each in beside if each.start < value.start and not is_default)])
        before = [each for each in reversed(names) if earlier <= each.start < value.start]
        following = min([last, *(each.start for each in beside if each.start > value.start)])
        after = [each for each in names if value.end <= each.start < following][:1]
        gap = self.text[before[0].end : value.start] if before else ""
        if before and not is_default and not gap.strip("`*= ") and not (before[0].text.isupper() and " = " in gap):
            return  # `--jobs 8` and `jobs=8` are uses
        if before and _only_links(gap):
            yield before[0], "firm"
            if len(before) > 1 and self.text[before[1].end : before[0].start].strip("`* ") in ("(", "（", "/"):
                yield before[1], "firm"  # "`--jobs` (`JOBS`) defaults to 2"
        end = self.voices.clause(value.start)[1]
        yield from ((each, "firm") for each in after if self._points_to(value, each, following))
        kind = value.sentence.block.kind
        if kind == "code":
            yield from ((each, "firm") for each in self._assigned(value))
            return
        is_bare = _only_links(self.text[self.voices.clause(value.start)[0] : value.start].rpartition("(")[2])
        if kind == "row" and (is_bare or is_default or not before):
            in_row = [
                each for each in self.reading.in_sentence(value.start)[:40] if self._opens_other_cell(each, first)
            ]
            yield from ((each, "firm" if is_bare or is_default else "loose") for each in in_row[:3])
        for each in before[:2]:
            is_in_clause = each.start >= self.voices.clause(value.start)[0]
            if is_default and is_bare and len(before) == 1 and not is_in_clause:
                yield each, "firm"  # "`x` sets the pace, and it defaults to 5"
            elif is_default or (is_in_clause and value.start - each.end < 60):
                yield each, "loose"
        yield from ((each, "loose") for each in after if each.start < end and following > end and not before)
        if not before and kind != "row":
            yield from self._topic(value, start, is_default, is_bare)

    def _points_to(self, value: Stated, name: Mention, next_value: int) -> bool:
        """As in "30 seconds (`timeout`)" and "30 seconds, set by `timeout`"."""
        pointer = _POINTS_TO_NAME.search(self.text, value.end, name.start)
        if pointer is None or pointer.start() > self.voices.clause(value.start)[1] + (0 if pointer["aside"] else 30):
            return False
        if pointer[0].startswith("unless") and self.text[value.start : value.end].isalpha():
            return False  # "it is off unless `x` is set" says nothing of `x`
        gap = self.text[name.end : next_value]
        return next_value == self.voices.bounds(value.start)[1] or ")" in gap or not _only_links(gap)

    def reach(self, value: Stated) -> int:
        """Where its clause starts, or the one before if it has no subject of its own, as ", which is 5" has not."""
        starts = self.voices.clause_starts(value.start)
        leads = ((start, self.text[start : value.start]) for start in starts)
        return next((at for at, lead in leads if not (_only_links(lead) or lead.startswith("默认"))), starts[-1])

    def _opens_other_cell(self, mention: Mention, own_cell: int) -> bool:
        start, end = self.voices.bounds(mention.start)
        is_first = not self.text[start : mention.start].strip(" `*") or mention.kind == "flag"
        is_whole = not self.text[mention.end : end].strip(" `*")
        is_key = self.text.count("|", self.reading.sentence(mention).start + 1, start) == 0
        if mention.kind == "word":
            return is_first and is_whole and is_key and start != own_cell
        return start != own_cell and is_first and _may_name(mention) and (is_key or is_whole)

    def _assigned(self, value: Stated) -> list[Mention]:
        """What a line of code gives a value to. A comment on a line of its own speaks of the next."""
        line, outline = value.sentence, self.reading.outline
        if not self.text[line.start : self.voices.comment_start(line)].strip("#/* "):
            line = outline.sentences[min(outline.index_at(line.start) + 1, len(outline.sentences) - 1)]
        end = self.voices.comment_start(line)
        found = list(_ASSIGNS.finditer(self.text, line.start, end)) if line.block is value.sentence.block else []
        found = (
            [each for each in found if 0 <= value.start - each.end() < 2] if line.start <= value.start < end else found
        )
        if len(found) != 1:
            return []
        name, at = found[0]["name"], found[0].start()
        there = (each for each in self.reading.in_sentence(at) if each.start <= at + 2 and each.end == at + len(name))
        return [next(there, None) or Mention("name", name, at, "block")]

    def _topic(self, value: Stated, start: int, is_default: bool, is_bare: bool) -> Iterator[tuple[Mention, Tie]]:
        """What "Default: 30" or "It defaults to 30" is said of: the name that opens the item, sentence or section."""
        sentence, here = value.sentence, Mention("word", "", value.start, "bare")
        if not (is_default and is_bare):
            return
        opening = self._opening_name(sentence)
        earlier = [each for each in self.reading.around(here, 1) if sentence.block.start <= each.start < start]
        is_alone = _only_links(self.text[sentence.start : value.start])
        for found in (opening, earlier, self.reading.in_heading(here)) if is_alone else (opening,):
            names = [each for each in found if each.kind in ("name", "flag") and each.text not in BUILT_IN]
            if len(names) == 1:
                yield names[0], "firm"
                return

    def _opening_name(self, sentence: Sentence) -> list[Mention]:
        """The name with which its list item begins, if need be a paragraph or two earlier."""
        index, sentences = self.reading.outline.index_at(sentence.start), self.reading.outline.sentences
        for block in dict.fromkeys(each.block for each in reversed(sentences[max(0, index - 8) : index + 1])):
            if block.kind != "item" or block.level != sentence.block.level:
                break
            if self.text[self.text.rfind("\n", 0, block.start) + 1 : block.start].strip():  # it has the bullet
                return [each for each in self.reading.in_sentence(block.start)[:1] if each.start - block.start < 4]
        return []

    def _subject(self, mention: Mention, tie: Tie, value: Stated, is_wanted: _Wanted) -> Subject:
        """The values that the code gives to what the mention names: on its owner if that is known, else anywhere."""
        finding, (holder, _, name) = self.judge.finding(mention), mention.text.rpartition(".")
        if finding.answer in ("wrong", "suspect") or (
            finding.answer == "foreign" and holder and mention.marking != "block"
        ):
            return Subject(name, tie, [], [])
        owned = [each for found in finding.definitions for each in self.settings.of(found) if is_wanted(each)]
        if owned and finding.reason not in ("defined", "used_in_code", "flag_declared"):
            return Subject(name, tie, owned, owned)
        possible = distinct([*(each for each in self.settings.called(name) if is_wanted(each)), *owned])
        found = best_standing([each for each in possible if each.place.kind == "flag"] or possible)
        company = {each.text for each in mention.peers[:30]} - {mention.text}
        owners = [each for scope in self.judge.names.owners.in_context(mention) for each in scope.owners[:1]]
        files = {_stem(each.path) for each in (*finding.definitions, *owners)}
        narrowings = (
            [
                each
                for each in found
                if holder and any(one.name == holder.rpartition(".")[2] for one in each.place.owners())
            ],
            [each for each in found if _stem(each.place.path) in files and finding.reason != "defined"],
            [each for each in found if each.place.owner and sum(map(bool, map(each.place.owner.member, company))) > 1],
            self._in_context(found, value, name),
            _called_default(found),
            [
                each
                for each in found
                if any(one.standing == "documented" and one.value == each.value for one in possible)
            ],
        )
        is_too_common = mention.is_plain and self.settings.is_everywhere(name)
        likely = next(filter(None, narrowings), [] if is_too_common else found)
        is_settled = bool(likely) and (likely == _called_default(likely) or likely[0].place.kind == "flag")
        possible = [each for each in possible if not (is_settled and each.standing == "incidental")]
        return Subject(name, tie, likely, likely if narrowings[0] else possible, is_settled)

    def _in_context(self, found: list[Setting], value: Stated, name: str) -> list[Setting]:
        """Those whose file or owner the sentence or its heading names, if not all of them are so named."""
        said = said_in(" ".join([value.sentence.text[:600], *value.sentence.block.headings[-1:]])) - said_in(name)
        scores = [len(said & said_in(f"{each.place.path} {each.place.full_name}") - {"default"}) for each in found]
        return [each for each, score in zip(found, scores, strict=True) if score == max(scores) > min(scores)]

    def phrase(self, value: Stated) -> str:
        """The words that say what it is the value of."""
        if self.voices.opens_cell(value):
            return value.sentence.text.lstrip("| ").partition("|")[0]
        lead, end = self.text[self.reach(value) : value.start], self.voices.clause(value.start)[1]
        heading = "".join(value.sentence.block.headings[-1:])
        if (
            "efault" in lead
            and _only_links(lead)
            and value.sentence.block.kind == "paragraph"
            and heading.count(" ") < 4
        ):
            lead = f"{heading.lower()} {lead}"
        return (
            lead
            + self.text[value.end if value.end <= end and not self.text[value.start].isdigit() else value.start : end]
        )

    def head_of(self, value: Stated) -> str:
        """The last word before the linking words: "region" in "the default region is x"."""
        lead = self.phrase(value) if self.voices.opens_cell(value) else self.text[self.reach(value) : value.start]
        return next((word for word in reversed(parts(lead)) if word not in _LINKS), "")

    def described(self, value: Stated, may_be_called: Callable[[str], bool], is_wanted: _Wanted) -> Subject | None:
        """The setting that the sentence names in words."""
        clause = self.phrase(value)
        if value.sentence.block.kind == "code":
            return None
        sentence = self.text[max(value.sentence.start, value.start - 400) : value.start] + " " + clause
        members = self._members_near(value)
        owned = self.descriptions.of(clause, sentence, may_be_called, is_wanted, members) if members else []
        found = (
            self.descriptions.of(clause, sentence, may_be_called, is_wanted)
            if not owned or len(telling_words(owned[0][0])) < 2
            else []
        )
        if owned and found and len(telling_words(found[0][0])) > 1:
            owned = []  # a fuller name outweighs an owner that is merely near
        meant = [(name, each) for name, settings in owned or found for each in settings]
        possible = distinct(each for _, each in meant)
        meant = [(name, each) for name, each in meant if self.judge.index.is_small or each.standing != "incidental"]
        if not meant:
            return None
        name = meant[0][0]
        likely = distinct(each for name, each in meant if not self.descriptions.is_of_another(clause, name, each.place))
        likely = self._in_context(likely, value, name) or _called_default(likely) or likely
        words = telling_words(name)
        is_spelt_out = count_said(words, said_in(clause)) > 1 and count_said(words[:1], said_in(sentence))
        return Subject(name, "owned" if owned or is_spelt_out else "described", likely, possible)

    def _members_near(self, value: Stated) -> list[Definition]:
        named = [
            each
            for each in self.reading.around(Mention("word", "", value.start, "bare"), 1)
            if each.kind == "name" or each.text.istitle()
        ]
        members = [each for owner in named[:6] for each in self.judge.names.owners.scope_of(owner).members]
        definitions = (each for one in named[:6] for each in self.judge.finding(one).definitions[:2])
        holders = dict.fromkeys(each.owner for each in definitions if each.kind != "function")
        return members + [each for holder in holders if holder and holder.kind != "module" for each in holder.members]


def _may_name(mention: Mention) -> bool:
    if mention.text.lower() in ("default", "int", "integer", "float", "number", "string", "str", "bool", "boolean"):
        return False
    return mention.kind in ("name", "flag", "argument", "key") or (mention.kind == "word" and mention.is_labelled)


def _called_default(settings: list[Setting]) -> list[Setting]:
    return [each for each in settings if "default" in f"{each.place.path} {each.place.full_name}".lower()]


def _only_links(gap: str) -> bool:
    return len(gap) < 80 and _LINKS.issuperset(re.findall(r"[^\W_]+", _HAN_LINKS.sub(" ", gap).lower()))


def _stem(path: str) -> str:
    """What a file of declarations shares with the file that implements them."""
    return path.rpartition("/")[2].partition(".")[0]
