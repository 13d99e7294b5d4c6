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
    r", défaut, defecto, (?:if|when|left) (?:unset|omitted|unspecified|not (?:set|given|specified))",
    "默认 缺省 デフォルト",
)
DEFAULT_IS = re.compile(r"""(?:[Dd]efaults?(?: value)?(?: is| to| of)?|默认(?:值?[为是]?|使用))[:：]?[\s`*"'“]*$""")
DEFAULT_FOLLOWS = re.compile(
    r"by default|out of the box|unless|(?:if|when) (?:unset|omitted|not (?:set|given|specified))"
    r"|[(,（] ?(?:(?:which|this|that) is )?(?:the |its )?(?:default|默认值?)(?=[)）.;,]| for |$)"
    r"|(?:[(,] ?|is )the default"
)
_CHANGES = r"""set, setting, rais(?:e|ed|ing), increas(?:e|ed|ing), lower(?:ed|ing)?(?! than), reduc(?:e|ed|ing)
    bump\w*, chang(?:e|ed|ing), overrid(?:e|den|ing), pass, passing, try, tune, configured?, drop
    make, switch, give(?! up)"""
_CHANGES_IT = _cues(_CHANGES, "设置为 设为 设成 改为 改成 调[到整大小高低为成] 提高 降低")
_ADVISES = _cues(
    r"""recommend\w*, suggest\w*, e\.g, example, should, would, \w+['’]d, could, might, propos\w+, target, want
    consider, suppose, say, typical\w*, usually, measured, ^\W*(?:use|keep|start|run|add|pick|choose|leave)""",
    "建议 推荐 例如 比如 假设 计划",
)
_SUPPOSES = _cues(
    r"you, your, if, when, once, from(?=\W*$), between, new, custom, with an?(?=\W+\S+ of), about, around, roughly"
    r", (?:such as|like)(?=\W*$)",
    "如果 当 若 约",
)
_WE = _cues("we, our, ours, my, in (?:production|prod|staging)", "我们 生产环境 线上")
_NOT_TODAYS = _cues(
    r"""used to, was, were, previous\w*, formerly, old(?:er)?, earlier, will, would, should, could
    new default, proposed""",
    "以前 原来 旧版 之前 将[改变]",
)
_DENIES = re.compile(
    r"(?:\b(?:not|never|cannot|no longer|instead of|rather than)|n['’]t)\b"
    r"(?:\W+(?!than|exceed|beyond|above|below)\w+){0,4}\W*$"
    r"|(?:不是|不会|并非|不再|而非)[^，。]{0,8}$"
)
_CLAUSE_END = re.compile(
    r"[;；，]|, (?:and |but |so )?|—| -- |\s(?:and|but|so|while|whereas|since|because|although|though|then)\s"
)
_IN_SUM_BEFORE = re.compile(r"(?:[\w)] (?:[*+×x/<>]|[<>]=)|\d ?(?:[-–^*]|\*\*)|[A-Z\d] -) ?$")
_IN_SUM_AFTER = re.compile(r" ?(?:[*+×x^–-]|\*\*|<<) ?\d|\) ?[*+]|[`*]* (?:\w+er|more|less) than")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)")
_VALUE_COLUMN = _cues("values?, limits?, codes?, numbers?, status, level", "值 上限")
_OTHER_COLUMN = _cues(
    r"new, after, planned, prod\w*, staging, dev, min\w*, max\w*, range, old, before, v?\d[\w.]*", "新 旧 范围"
)
_REACH = 300


class Voices:
    def __init__(self, reading: Reading, source_is_ours: bool) -> None:
        self.outline, self.text, self.source_is_ours = reading.outline, reading.text, source_is_ours
        self._are_defaults: dict[Block, bool] = {}

    def of(self, value: Stated, beside: list[Stated]) -> Voice:
        kind, before = value.sentence.block.kind, self.text[max(0, value.start - 12) : value.start]
        if _IN_SUM_BEFORE.search(before) or _IN_SUM_AFTER.match(self.text, value.end):
            return "other"
        if kind == "code":
            return self._in_code(value, beside)
        if kind == "row" and (voice := self._in_cell(value, beside)):
            return voice
        return self._in_prose(value, beside)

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
        return bool(is_said) or self._lists_defaults(sentence)

    def _lists_defaults(self, sentence: Sentence) -> bool:
        """Whether it stands in a list, table or block that is introduced as the defaults."""
        if sentence.block.kind not in ("item", "row", "code"):
            return False
        if sentence.block not in self._are_defaults:
            self._are_defaults[sentence.block] = self._follows_word_of_defaults(sentence)
        return self._are_defaults[sentence.block]

    def _follows_word_of_defaults(self, sentence: Sentence) -> bool:
        index = self.outline.index_at(sentence.block.start)
        earlier = reversed(self.outline.sentences[max(0, index - 40) : index])
        lead = next((each for each in earlier if each.block.kind not in (sentence.block.kind, "header_row")), None)
        if lead is None or not (lead.block.kind == "heading" or lead.text.rstrip("*").endswith((":", "："))):
            return False
        is_own = any(each.search(lead.text) for each in (_CHANGES_IT, _ADVISES, _WE, _NOT_TODAYS))
        return (
            not is_own
            and re.search(r"\bdefaults\b|default (?:value|setting|config)|默认", lead.text.lower()) is not None
        )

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
        is_own = any(each.search(title) for each in (_CHANGES_IT, _ADVISES, _OTHER_COLUMN, _WE))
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
        return "fact" if is_alone and (self.source_is_ours or _VALUE_COLUMN.search(title)) else "other"

    def _in_prose(self, value: Stated, beside: list[Stated]) -> Voice:
        first, last = self.bounds(value.start)
        start, end = self.clause(value.start)
        lead, before = self.text[first : value.start].rpartition(";")[2], self.text[start : value.start]
        is_ours = not self.source_is_ours and _WE.search(before) is not None
        opening = "by default, "
        is_opened = self.text[max(first, start - len(opening)) : start].lower() == opening
        cue = [None, *SAYS_DEFAULT.finditer(self.text, start - is_opened * len(opening), value.start)][-1]
        if _DENIES.search(
            self.text, cue.end() if cue and cue[0].endswith(("set", "given", "specified")) else start, value.start
        ):
            return "other"
        if cue and not any(cue.end() <= each.start < value.start for each in beside):
            return "default" if self._is_the_default(value, start, cue) else "other"
        following = min([last, *(each.start for each in beside if each.start > value.start)])
        later = DEFAULT_FOLLOWS.search(self.text, value.end, following)
        if later and later.start() <= end and not _NOT_TODAYS.search(before):
            is_choice = is_ours or (later[0] == "unless" and (_ADVISES.search(lead) or _CHANGES_IT.search(before)))
            if not is_choice and not (later[0].startswith(",") and later.start() > value.end + 20):
                return "default"
        if any(each.search(lead) for each in (_CHANGES_IT, _ADVISES)):
            return "other"
        if _SUPPOSES.search(before) or _NOT_TODAYS.search(before) or _ADVISES.search(self.text, value.end, end):
            return "other"
        if not self.source_is_ours and _WE.search(lead):  # the writer's own setting, where the source is a library
            return "other"
        is_first = value.sentence.start == value.sentence.block.start and not any(
            each.start < value.start for each in beside
        )
        if SAYS_DEFAULT.search(self.text, first, min(first + 16, value.start)) or (
            is_first and self._lists_defaults(value.sentence)
        ):
            return "default" if not (cue and before.rstrip(" `*").endswith(" to")) else "other"
        return "other" if is_hedged(value.sentence, value.sentence.start) or cue else "fact"

    def _is_the_default(self, value: Stated, start: int, cue: re.Match[str]) -> bool:
        """As against "set the default to 5", "our default is 5" and "it used to default to 5"."""
        since, before = self.text[cue.end() : value.start], self.text[start : cue.start()]
        just_before = " ".join([*before.split()[-2:], cue[0]])
        is_target = since.rstrip(" `*\"'").endswith((" to", " with")) and since.split()[0] != "to"
        if (is_target or cue[0] == "default") and _CHANGES_IT.search(" ".join(before.split()[-2:])) and " to" in since:
            return False
        if _NOT_TODAYS.search(just_before + since) or (not self.source_is_ours and _WE.search(just_before + since)):
            return False
        return not any(each.search(" " + since.replace("is set to", "is")) for each in (_CHANGES_IT, _ADVISES))
