"""How a draft gives a value: as a default, as a plain fact, or as something that the code need not have."""

import re
from typing import Literal, Protocol

from agentgate.rules.code.reading import Reading
from agentgate.rules.facts.reading import cell_at, cues
from agentgate.rules.mentions.stance import is_hedged
from agentgate.text.outline import Block, Sentence

Voice = Literal["default", "fact", "other"]
"""`other` is somebody's choice, an example, a value of the past, or one that the sentence denies."""


class Stated(Protocol):
    """A number or a word that the draft gives as a value."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def sentence(self) -> Sentence: ...


_SAYS_DEFAULT = re.compile(
    cues(r"default(?:s|ing)?, out.of.the.box, falls? back to, (?:if|when|left) (?:unset|omitted|not set)", "默认 缺省"),
    re.I,
)
_GIVES_VALUE = re.compile(r"""(?:[Dd]efaults?(?: value)?(?: to| of)?|\bis|默认(?:值|使用)?|[为是])[:：]?[\s`*"'“]*$""")
DEFAULT_FOLLOWS = re.compile(
    r"by default|out of the box|unless|(?:if|when) (?:unset|omitted|not set)|(?:[(,] ?|is )the default"
    r"|[(,（] ?(?:(?:which|this|that) is )?(?:the |its )?(?:default|默认值?)(?=[)）.;,]| for |$)"
)
_SOMEONES_CHOICE = re.compile(
    cues(
        r"""(?<!is )sets?, (?:rais|increas|lower|reduc|chang|overrid|configur|tun)(?:e|ed|ing)?, bump\w*, pass, try
        recommend\w*, suggest\w*, e\.g, example, should, would, \w+['’]d, could, might, will, propos\w+, target, want
        used to, was, were, previous\w*, old(?:er)?, new, not, never, \w+n['’]t, instead of, rather than""",
        "把 设置?为 设成 改[为成] 调[到整大小高低为成] 提高 降低 建议 推荐 例如 比如 假设 计划 以前 原来 旧版 不是",
    ),
    re.IGNORECASE,
)
_SUPPOSES = re.compile(
    cues(r"you, your, if, when, once, about, around, roughly, between, from(?=\W*$)", "如果 当 若 约"), re.I
)
_OURS = re.compile(cues("we, our, my, (?-i:I), prod(?:uction)?, staging", "我们 生产 线上"), re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"[;；，]|, (?:(?:and|but|so) )?|—| -- |\s(?:and|but|so|while|whereas|since|because|though|then)\s"
)
_NO_VALUE_BEFORE = re.compile(r"(?:[\w)] (?:[*+×x/<>]|[<>]=) ?|\d ?(?:[-–^*]|\*\*) ?|\w=|--[\w-]+ )$")
_NO_VALUE_AFTER = re.compile(r" ?(?:[*+×x^–-]|\*\*|<<) ?\d|\) ?[*+]|[`*]* (?:\w+er|more|less) than")
_VALUE_COLUMN = re.compile(cues("values?, limits?, codes?, numbers?, status, level", "值 上限"), re.IGNORECASE)
_REACH = 300


class Voices:
    def __init__(self, reading: Reading, source_is_ours: bool) -> None:
        self.outline, self.text, self.source_is_ours = reading.outline, reading.text, source_is_ours

    def of(self, value: Stated, beside: list[Stated]) -> Voice:
        sentence, (first, _), (start, end) = value.sentence, self.bounds(value.start), self.clause(value.start)
        if _NO_VALUE_BEFORE.search(self.text, start, value.start) or _NO_VALUE_AFTER.match(self.text, value.end):
            return "other"
        title = cell_at(sentence, value.start)[2] if sentence.block.kind == "row" else ""
        is_first = not any(first <= each.start < value.start for each in beside)
        lead = re.split(r"[(（](?![^()]*\))", self.text[start : value.start])[-1]  # inside an aside, just the aside
        if self._is_chosen(f"{title} {lead}") or self.text.startswith((" 时", "时"), value.end):
            return "other"
        if self._is_called_default(value, beside) or (is_first and _SAYS_DEFAULT.search(title)):
            return "default"
        if title and not (self.opens_cell(value) and _VALUE_COLUMN.search(title)):
            return (
                "default" if is_first and self.opens_cell(value) and self._lists_defaults(sentence.block) else "other"
            )
        if is_first and self._lists_defaults(sentence.block):
            return "default"
        around = f"{self._introduction(sentence.block)} {self.text[first:end]}"
        is_supposed = _SUPPOSES.search(self.text, start, value.start) or is_hedged(sentence, sentence.start)
        return "other" if is_supposed or self._is_chosen(around) else "fact"

    def is_direct(self, value: Stated) -> bool:
        """Whether it is a cell, or stands right beside the words that give it as the value."""
        before, after = self.text[max(0, value.start - 30) : value.start], self.text[value.end : value.end + 40]
        return self.opens_cell(value) or bool(
            _GIVES_VALUE.search(before) or DEFAULT_FOLLOWS.match(after.lstrip("`\"'”* "))
        )

    def _is_chosen(self, words: str) -> bool:
        """Against a library, what the writer calls ours is the writer's own setting."""
        return bool(_SOMEONES_CHOICE.search(words) or (not self.source_is_ours and _OURS.search(words)))

    def _is_called_default(self, value: Stated, beside: list[Stated]) -> bool:
        """As in "it defaults to 30" and "30 by default", but not the 60 of "60 (the default is 30)"."""
        (first, last), (start, end) = self.bounds(value.start), self.clause(value.start)
        start = first if self.text[first:start].lower() == "by default, " else start
        start = max([start, *(each.end for each in beside if each.start < value.start)])
        if _SAYS_DEFAULT.search(self.text[start : value.start].rpartition(")")[2]):
            return True
        following = min([last, *(each.start for each in beside if each.start > value.start)])
        later = DEFAULT_FOLLOWS.search(self.text, value.end, following)
        return later is not None and later.start() <= end and not self.text.startswith((" is ", " of "), later.end())

    def bounds(self, at: int) -> tuple[int, int]:
        """The sentence or cell that holds the offset."""
        sentence = self.outline.sentence_at(at)
        start, end = cell_at(sentence, at)[:2] if sentence.block.kind == "row" else (0, len(sentence.text))
        return max(sentence.start + start, at - _REACH), min(sentence.start + end, at + _REACH)

    def clause(self, at: int) -> tuple[int, int]:
        end = self.bounds(at)[1]
        return self.clause_starts(at)[0], min(
            [end, *(cut.start() for cut in _CLAUSE_END.finditer(self.text, at + 1, end))]
        )

    def clause_starts(self, at: int) -> list[int]:
        """Of its own clause, and then of those before."""
        start = self.bounds(at)[0]
        return [start, *(cut.end() for cut in _CLAUSE_END.finditer(self.text, start, at))][::-1]

    def opens_cell(self, value: Stated) -> bool:
        is_row = value.sentence.block.kind == "row"
        return is_row and not self.text[self.bounds(value.start)[0] : value.start].strip(" `*\"'")

    def may_give_default(self, sentence: Sentence) -> bool:
        header = sentence.block.headings[-1] if sentence.block.kind == "row" else ""
        is_said = _SAYS_DEFAULT.search(f"{header} {sentence.text}") or "unless" in sentence.text
        return bool(is_said or _VALUE_COLUMN.search(header)) or self._lists_defaults(sentence.block)

    def _lists_defaults(self, block: Block) -> bool:
        lead = self._introduction(block)
        return bool(
            re.search(r"\bdefaults\b|default (?:value|setting|config)|默认", lead.lower())
        ) and not self._is_chosen(lead)

    def _introduction(self, block: Block) -> str:
        """The heading, or the sentence with a colon, that stands right before a list or a table."""
        index = self.outline.index_at(block.start)
        earlier = self.outline.sentences[max(0, index - 40) : index] if block.kind in ("item", "row") else ()
        lead = next((each for each in reversed(earlier) if each.block.kind not in (block.kind, "header_row")), None)
        return lead.text if lead and (lead.block.kind == "heading" or lead.text.rstrip("*")[-1:] in ":：") else ""
