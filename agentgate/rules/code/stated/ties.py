"""The names and words of a draft that a stated value is said of."""

import re
from collections.abc import Iterator
from typing import Literal

from agentgate.rules.code.foreign import BUILT_IN
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.stated.voice import Stated, Voices
from agentgate.rules.mentions.mention import Mention
from agentgate.text.outline import Sentence
from agentgate.text.words import FILLER

Tie = Literal["firm", "loose", "described"]
"""`firm`: only linking words stand between name and value. `described`: the sentence has no name, only its words."""

_LINKS = FILLER - {"for", "in", "on", "from", "than", "and", "or", "but", "when", "while", "where"} | frozenset(
    """default defaults defaulting value option setting parameter argument flag field property attribute variable env
    environment config constant set currently only just both all each normally out box starts equals
    int integer float number string str bool boolean optional""".split()  # noqa: SIM905
)
_NO_NAMES = ("default", "true", "false", "int", "integer", "float", "number", "string", "str", "bool", "boolean")
_HAN_LINKS = re.compile("默认|缺省|情况下|参数|选项|配置项?|属性|最多|使用|[的值为是都均则其它取了]")
_POINTS_TO_NAME = re.compile(
    r"(?:(?P<aside>[(（] ?(?:see |via |the (?:default )?)?)"
    r"|\b(?:(?:controlled|governed|set|given|configured?|changed?|raised?|tuned?|adjust\w*)"
    r" (?:it |this )?(?:by|with|through)"
    r"|see|via|because of|unless|default (?:value )?(?:for|of))(?: the)? "
    r"|[由见] ?|通过 ?|对应(?:参数|配置项?)? ?)[`*]*$"
)


class Ties:
    def __init__(self, reading: Reading, voices: Voices) -> None:
        self.reading, self.text, self.voices = reading, reading.text, voices

    def names(self, value: Stated, beside: list[Stated], is_default: bool) -> Iterator[tuple[Mention, Tie]]:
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
        if self.text[value.start].isdigit() and following >= end and not before:
            yield from ((each, "loose") for each in after if each.start < end)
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
        is_key = start <= self.reading.sentence(mention).start + 1
        if mention.kind == "word":
            return is_first and is_whole and is_key and start != own_cell
        return start != own_cell and is_first and _may_name(mention) and (is_key or is_whole)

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


def _may_name(mention: Mention) -> bool:
    if mention.text.lower() in _NO_NAMES:
        return False
    return mention.kind in ("name", "flag", "argument", "key") or (mention.kind == "word" and mention.is_labelled)


def _only_links(gap: str) -> bool:
    return len(gap) < 80 and _LINKS.issuperset(re.findall(r"[^\W_]+", _HAN_LINKS.sub(" ", gap).lower()))
