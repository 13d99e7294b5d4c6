"""How a draft gives a value: as a default, as a plain fact, or as something that the code need not have."""

import re
from typing import Literal, Protocol

from agentgate.core.outline import Block, Sentence
from agentgate.extract.stance import is_hedged
from agentgate.rules.code.reading import Reading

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


def _cues(spaced: str, unspaced: str) -> re.Pattern[str]:
    phrases = "|".join(re.split(r",\s+|\s*\n\s*", spaced))
    return re.compile("|".join([rf"(?<![\w-])(?:{phrases})(?![\w-])", *unspaced.split()]), re.IGNORECASE | re.ASCII)


SAYS_DEFAULT = _cues(
    r"default(?:s|ing)?, out.of.the.box, built-in, stock, falls? back to, starts? (?:out|off) (?:as|at)"
    r", shipped value, comes as, left alone, défaut, defecto"
    r", (?:if|when|left) (?:unset|omitted|unspecified|not (?:set|given|specified))",
    "默认 缺省 デフォルト",
)
DEFAULT_IS = re.compile(r"""(?:[Dd]efaults?(?: value)?(?: is| to| of)?|默认(?:值?[为是]?|使用))[:：]?[\s`*"'“]*$""")
DEFAULT_FOLLOWS = re.compile(
    r"by default|out of the box|unless|(?:if|when) (?:unset|omitted|not (?:set|given|specified))"
    r"|[(,（] ?(?:(?:which|this|that) is )?(?:the |its )?(?:default|默认值?)(?=[)）.;,]| for |$)"
    r"|(?:[(,] ?|is )the default"
)
_CHANGES = r"""sets?, setting, rais(?:e|ed|ing), increas(?:e|ed|ing), lower(?:ed|ing)?(?! than), reduc(?:e|ed|ing)
    bump\w*, chang(?:e|ed|ing), overrid(?:e|den|ing), pass, passing, try, tune, configured?, drop
    make, switch, give(?! up)"""
_CHANGES_IT = _cues(_CHANGES, "把 设置为 设为 设成 改为 改成 调[到整大小高低为成] 提高 降低")
_ADVISES = _cues(
    r"""recommend\w*, suggest\w*, e\.g, example, should, would, \w+['’]d, could, might, propos\w+, target, want
    consider, suppose, say, typical\w*, usually, measured, ^\W*(?:use|keep|start|run|add|pick|choose|leave)""",
    "建议 推荐 例如 比如 假设 计划",
)
_SUPPOSES = _cues(
    r"""you, your, if, when, once, from(?=\W*$), between, new, custom, about, around, roughly, (?:such as|like)(?=\W*$)
    ^(?:with|at)(?!\W+(?:most|least|an? (?:warning|maximum|limit|cap)))(?=.*[_`])
    ^(?:an?(?:\W+\S+){1,3}|\S+) of(?=\W*$)""",
    "如果 当 若 约",
)
_WE = _cues("we, our, ours, my, (?-i:I)", "我们")
_DEPLOYED = _cues(
    r"""production, prod, staging, (?-i:CI), your, as (?:deployed|configured)
    (?:in|on|for) (?:the|this|that) (?:\w+ )?(?:environment|deployment|project)""",
    "生产 线上 测试环境 本项目",
)
_NOT_TODAYS = _cues(
    r"""used to, was, were, previous\w*, formerly, old(?:er)?, earlier, will, would, should, could
    new default, proposed""",
    "以前 原来 旧版 之前 将[改变]",
)
_TODAY = _cues("by default, out of the box", "默认情况下")
_DENIES = re.compile(
    r"(?:\b(?:not|never|cannot|no longer|instead of|rather than)|n['’]t)\b"
    r"(?:\W+(?!than|exceed|beyond|above|below)\w+){0,4}\W*$"
    r"|(?:不是|不会|并非|不再|而非)[^，。]{0,8}$"
)
_CLAUSE_END = re.compile(
    r"[;；，]|, (?:(?:and|but|so|while|whereas) )?|—| -- "
    r"|\s(?:and|but|so|while|whereas|since|because|although|though|then)\s"
)
_IN_SUM_BEFORE = re.compile(r"(?:[\w)] (?:[*+×x/<>]|[<>]=)|\d ?(?:[-–^*]|\*\*)|[A-Z\d] -) ?$")
_IN_SUM_AFTER = re.compile(r" ?(?:[*+×x^–-]|\*\*|<<) ?\d|\) ?[*+]|[`*]* (?:\w+er|more|less) than")
_GIVEN_BEFORE = re.compile(r"(?:\w=|--[\w-]+ |\bbetween .{1,20} and )$")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)")
_VALUE_COLUMN = _cues("values?, limits?, codes?, numbers?, status, level", "值 上限")
_OTHER_COLUMN = _cues(
    r"new, after, planned, prod\w*, staging, dev, min\w*, max\w*, range, old, before, v?\d[\w.]*", "新 旧 范围"
)
_INTRODUCED = ("item", "row", "code")
_REACH = 300


def _section(sentence: Sentence) -> str:
    """Its heading, unless that is a title, which says little of any one value."""
    headings = sentence.block.headings[: -1 if sentence.block.kind == "row" else None]
    return headings[-1] if len(headings) > 1 or (headings and headings[0].startswith("Our ")) else ""


class Voices:
    def __init__(self, reading: Reading, source_is_ours: bool) -> None:
        self.outline, self.text, self.source_is_ours = reading.outline, reading.text, source_is_ours
        self._introductions: dict[Block, Voice] = {}

    def of(self, value: Stated, beside: list[Stated]) -> Voice:
        kind, before = value.sentence.block.kind, self.text[max(0, value.start - 12) : value.start]
        if _IN_SUM_BEFORE.search(before) or _IN_SUM_AFTER.match(self.text, value.end):
            return "other"
        if kind == "code":
            return self._in_code(value, beside)
        if kind == "row" and (voice := self._in_cell(value, beside)):
            return voice
        voice = self._in_prose(value, beside)
        is_use = _GIVEN_BEFORE.search(self.text, max(0, value.start - 40), value.start)
        return (
            "other" if voice == "fact" and (is_use or self._introduced_as(value.sentence.block) == "other") else voice
        )

    def bounds(self, at: int) -> tuple[int, int]:
        """The sentence, cell or comment that holds the offset."""
        sentence = self.outline.sentence_at(at)
        start, end = max(sentence.start, at - _REACH), min(sentence.end, at + _REACH)
        if sentence.block.kind == "row":
            right = self.text.find("|", at, end)
            return max(start, self.text.rfind("|", start, at) + 1), end if right < 0 else right
        if sentence.block.kind == "code" and (comment := self.comment_start(sentence)) <= at:
            return comment, end
        return start, end

    def clause(self, at: int) -> tuple[int, int]:
        start, end = self.bounds(at)
        cuts = list(_CLAUSE_END.finditer(self.text, start, end))
        start = max([start, *(cut.end() for cut in cuts if cut.end() <= at)])
        return start, min([end, *(cut.start() for cut in cuts if cut.start() > at)])

    def clause_starts(self, at: int) -> list[int]:
        """Of its own clause, and then of those before."""
        start = self.bounds(at)[0]
        return [start, *(cut.end() for cut in _CLAUSE_END.finditer(self.text, start, at))][::-1]

    def comment_start(self, line: Sentence) -> int:
        found = _COMMENT.search(line.text)
        return line.start + found.end() if found else line.end

    def column_title(self, value: Stated) -> str:
        row, header = value.sentence, value.sentence.block.headings[-1]
        column = row.text.count("|", 0, value.start - row.start) - row.text.startswith("|")
        return "".join(header.removeprefix("|").split("|")[column : column + 1])

    def opens_cell(self, value: Stated) -> bool:
        is_row = value.sentence.block.kind == "row"
        return is_row and not self.text[self.bounds(value.start)[0] : value.start].strip(" `*\"'")

    def may_give_default(self, sentence: Sentence) -> bool:
        header = sentence.block.headings[-1] if sentence.block.kind == "row" else ""
        is_said = SAYS_DEFAULT.search(f"{header} {sentence.text}") or "unless" in sentence.text
        return bool(is_said) or self._lists_defaults(sentence) or self.has_value_column(sentence)

    def _lists_defaults(self, sentence: Sentence) -> bool:
        return self._introduced_as(sentence.block) == "default"

    def _introduced_as(self, block: Block) -> Voice:
        """What the line before a list, table or block says of its values."""
        if block not in self._introductions:
            index = self.outline.index_at(block.start)
            earlier = self.outline.sentences[max(0, index - 40) : index] if block.kind in _INTRODUCED else ()
            lead = next((each for each in reversed(earlier) if each.block.kind not in (block.kind, "header_row")), None)
            self._introductions[block] = self._voice_of_introduction(lead) if lead else "fact"
        return self._introductions[block]

    def _voice_of_introduction(self, lead: Sentence) -> Voice:
        has_colon = lead.text.rstrip("*").endswith((":", "："))
        if any(each.search(lead.text) for each in (_CHANGES_IT, _ADVISES, _WE, _DEPLOYED, _NOT_TODAYS)):
            return "other" if has_colon and not self.source_is_ours else "fact"
        says_so = re.search(r"\bdefaults\b|default (?:value|setting|config)|默认", lead.text.lower())
        return "default" if says_so and (has_colon or lead.block.kind == "heading") else "fact"

    def _in_code(self, value: Stated, beside: list[Stated]) -> Voice:
        line = value.sentence
        comment = self.comment_start(line)
        if value.start >= comment:
            return "default" if self._in_prose(value, beside) == "default" else "other"
        remark = self.text[comment : line.end].strip(" */().").lower()
        is_marked = re.fullmatch(r"(?:(?:this|that|which) is )?(?:the )?default(?: value)?|默认值?", remark)
        is_listed = self._lists_defaults(line) and not SAYS_DEFAULT.search(remark)
        return "default" if is_marked or is_listed else "other"

    def _in_cell(self, value: Stated, beside: list[Stated]) -> Voice | None:
        """None where the cell is to be read as prose."""
        title, (start, end) = self.column_title(value), self.bounds(value.start)
        is_own = any(each.search(title) for each in (_CHANGES_IT, _ADVISES, _OTHER_COLUMN, _WE, _DEPLOYED))
        if SAYS_DEFAULT.search(title) and not is_own:
            return "other" if any(start <= each.start < value.start for each in beside) else "default"
        if SAYS_DEFAULT.search(self.text, start, end):
            return None
        if is_own or SAYS_DEFAULT.search(value.sentence.block.headings[-1]):
            return "other"
        if not self.opens_cell(value):
            return None
        if self._lists_defaults(value.sentence):
            return "default"
        is_alone = len(self.text[value.end : end].split()) < 3
        is_value = self.source_is_ours or self.has_value_column(value.sentence, title)
        return "fact" if is_alone and is_value else "other"

    def has_value_column(self, row: Sentence, title: str = "") -> bool:
        if row.block.kind != "row" or not _VALUE_COLUMN.search(title or row.block.headings[-1]):
            return False
        return not self._is_deployment(_section(row))

    def _is_deployment(self, words: str) -> bool:
        """Whether they speak of the writer's own settings, where the source is a library."""
        return not self.source_is_ours and bool(_WE.search(words) or _DEPLOYED.search(words))

    def _in_prose(self, value: Stated, beside: list[Stated]) -> Voice:
        first, (start, end) = self.bounds(value.start)[0], self.clause(value.start)
        lead, before = self.text[first : value.start].rpartition(";")[2], self.text[start : value.start]
        cue = self._cue_before(value, first, start)
        is_noun = cue and re.search(r"(?:the|its) $|(?:set|given|specified)$", self.text[start : cue.start()] or cue[0])
        if _DENIES.search(self.text, cue.end() if cue and is_noun else start, value.start):
            return "other"
        if cue and not any(cue.end() <= each.start < value.start for each in beside):
            return "default" if self._is_the_default(value, start, cue) else "other"
        if (later := self._cue_after(value, beside)) and not _NOT_TODAYS.search(before):
            is_choice = later.startswith(("unless", "if", "when")) and (
                _ADVISES.search(lead) or _CHANGES_IT.search(before)
            )
            if not is_choice and (self.source_is_ours or not _WE.search(before)):
                return "default"
        if _CHANGES_IT.search(lead) or _ADVISES.search(lead) or _ADVISES.search(self.text, value.end, end):
            return "other"
        if (
            _SUPPOSES.search(before)
            or _NOT_TODAYS.search(before)
            or self.text[value.end : end].lstrip("`* ")[:1] == "时"
        ):
            return "other"
        if not before.strip("`* ") and self.text[value.end : end].lstrip("`*").startswith((" is ", " works ")):
            return "other"  # "2 is a safe choice"
        is_first = value.sentence.start == value.sentence.block.start and all(
            each.start >= value.start for each in beside
        )
        if SAYS_DEFAULT.search(self.text, first, min(first + 16, value.start)) or (
            is_first and self._lists_defaults(value.sentence)
        ):
            is_target = cue and before.rstrip(" `*").endswith(" to")
            return "other" if is_target or self._is_deployment(lead) else "default"
        opening = self.text[value.sentence.block.start : min(value.sentence.block.start + 16, first)]
        if not cue and not self._is_deployment(lead) and _TODAY.search(opening + lead):
            return "fact"  # even under a heading that proposes
        around = f"{_section(value.sentence)} {lead} {self.text[value.end : end]}"
        return (
            "other" if cue or self._is_deployment(around) or is_hedged(value.sentence, value.sentence.start) else "fact"
        )

    def _cue_before(self, value: Stated, first: int, start: int) -> re.Match[str] | None:
        """The last word for a default in its clause, unless that stands in an aside that has closed."""
        opening = "by default, "
        is_opened = self.text[max(first, start - len(opening)) : start].lower() == opening
        cue = [None, *SAYS_DEFAULT.finditer(self.text, start - is_opened * len(opening), value.start)][-1]
        return None if cue is None or re.match(r"[^(（]*[)）]", self.text[cue.end() : value.start]) else cue

    def _cue_after(self, value: Stated, beside: list[Stated]) -> str:
        """As in "30 by default" and "30 (the default)", but not "60 (the default is 30)"."""
        last, end = self.bounds(value.start)[1], self.clause(value.start)[1]
        following = min([last, *(each.start for each in beside if each.start > value.start)])
        later = DEFAULT_FOLLOWS.search(self.text, value.end, following)
        if later is None or later.start() > (min(end, value.end + 20) if later[0][0] == "," else end):
            return ""
        rest = self.text[later.end() : following]
        is_of_next = (
            later[0][0] in "(（," and (following < last or " is " in rest) and not re.search("[)）;，]|, ", rest)
        )
        return "" if is_of_next or rest.startswith(" is ") else later[0]

    def _is_the_default(self, value: Stated, start: int, cue: re.Match[str]) -> bool:
        """As against "set the default to 5", "our default is 5" and "it used to default to 5"."""
        since, before = self.text[cue.end() : value.start], self.text[start : cue.start()]
        just_before = " ".join([*before.split()[-2:], cue[0]])
        is_target = since.rstrip(" `*\"'").endswith((" to", " with")) and since.split()[0] != "to"
        if before.lower().endswith("the ") and re.search(r"\b(?:with|for|if|when) `[\w.]+(?:=|: )\W?$", since):
            return False  # it is said of something else: "the default table also works with `mode: 'x'`"
        if (is_target or cue[0] == "default") and _CHANGES_IT.search(" ".join(before.split()[-2:])) and " to" in since:
            return False
        if _NOT_TODAYS.search(just_before + since) or (not self.source_is_ours and _WE.search(just_before + since)):
            return False
        return not any(each.search(" " + since.replace("is set to", "is")) for each in (_CHANGES_IT, _ADVISES))
