"""Reads the words around a piece of a draft: cue words, and the writer's intent.

The intent says whether the draft asserts that a thing exists, or only proposes it, calls it gone, or holds its place.
Cues are read in English and Chinese, with the commonest of five more languages. With no cue, a piece is asserted.
"""

import re
from typing import Literal

from agentgate.text.outline import Outline, Sentence

_YET_TO_EXIST = re.compile(r"\b(?:will|would|new|propos\w+|planned|set up|e\.g|such as)\b|新建|计划", re.IGNORECASE)
Intent = Literal["asserted", "proposed", "removed", "placeholder"]

_REACH = 90  # characters between a cue and what it governs


def cues(spaced: str, unspaced: str = "") -> re.Pattern[str]:
    """A pattern for any of the comma-separated phrases as whole words, or any of the Chinese or Japanese ones."""
    phrases = "|".join(filter(None, map(str.strip, re.split(r",\s|\n", spaced))))
    choices = "|".join([rf"(?<![A-Za-z0-9_])(?:{phrases})(?![A-Za-z0-9_])", *unspaced.split()])
    return re.compile(f"(?:{choices})", re.IGNORECASE)


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def is_held_to_exist(outline: Outline, start: int) -> bool:
    """Whether the address or link at `start` is given as one that works today.

    Its intent would be misread as a proposal after "write to" or "create an account at", so only removal is asked.
    """
    lead = outline.text[max(outline.sentence_at(start).start, start - 60) : start]
    return intent_at(outline, start, start + 1) != "removed" and not _YET_TO_EXIST.search(lead)


def _any_of(words: str, unspaced: str) -> re.Pattern[str]:
    spaced = "|".join(cue.strip() for cue in words.replace("\n", ",").split(",") if cue.strip())
    in_prose = rf"\b(?<![./])(?:{spaced})\b(?![(`]|\.\w)"  # the `create` of `jobs.create()` is no cue
    return re.compile(rf"{in_prose}|(?=[^\x00-\x7f])(?:{'|'.join(unspaced.split())})", re.IGNORECASE)


_PROPOSES = _any_of(
    r"""(?<!each )(?<!every )(?<!per )(?<!for )(?<!on )(?<!to )(?<!of )new
    propos(?:e|es|ed|ing), planned, future, hypothetical, custom
    home-(?:made|grown), in-house
    (?:our|your|my) own, your, introduc(?:e|ing), invent, creat(?:e|ing), defin(?:e|ing), writ(?:e|ing)
    (?:will|ll|to|would|could|should|shall|must|s|we|please) (?:also |then )?(?:add(?! a call)|build|implement)
    (?:will|ll|to|would|could|should|shall|must|s|we|please) (?:also |then )?(?:expose|export)
    name (?:it|this|them), renam(?:e|ing) \S+ to, save (?:\w+ ){0,3}as, add an?(?! call), and add, rather add
    (?:could|can|ll|s) call (?:it|this|the \w+), subclass \S+ as, register an?
    neue[nrs]?, nouve(?:au|lle), nuev[oa], nov[oa]""",
    "新增 新建 新的 创建 自定义 自己的 自研 提议 拟 计划添加 命名为 编写 新しい 追加",
)
_REMOVES = _any_of(
    r"""old, former(?:ly)?, legacy, obsolete, previously, (?<!is )(?<!are )(?:removed|dropped), deprecated
    no longer, used to, (?:you|we) used, instead of, rather than, drop, replace(?= `?$), in place of, unlike
    renamed from, replac(?:es|ing)
    (?:there (?:is|are|was)|there's|has|have) no, no such, lacks, not(?= ?[`"“]?$)
    (?:not|never|\w+n['’]t) (?:\w+ )?(?:use|call|copy|have|exist|support|provide|expose|offer|emit)""",
    "旧的 旧版 原来的 不再 不要使用 不要再?用 没有 而不是 已移除的 已删除的 已废弃的",
)
_WAS_REMOVED = _any_of(
    r"""(?:is|are|was|were|been|got|be) (?:\w+ )?(?:removed|dropped|deleted|gone|renamed|replaced|retired|deprecated)
    (?:was|were|been) (?:merged|folded|split|superseded), became, is(?: not|n['’]t) an?, none exists
    (?:is|are) obsolete, no longer, (?:does|do|did)(?: not|n['’]t) exist, went away, (?<=[(|] )removed, (?<=\()removed
    (?:wurde|wurden) entfernt, été supprimée?s?, (?:fue|sido) eliminad[oa], foi removid[oa]""",
    "已.{0,12}(?:移除|删除|废弃|弃用|更名|改名) 被(?:移除|删除|废弃) 不再 不存在 削除され 廃止",
)
_WILL_BE_MADE = _any_of(
    r"(?:will|to|would|should) be (?:added|created|introduced|written|built), (?<=\()new, (?<=\()proposed, is new"
    ", stands for",
    "是新增 待新增 待实现",
)
_LOOSENS = _any_of(
    r"""your, example, e\.g, such as, like, say, suppose, imagine, might, maybe, perhaps, plan to, want to
    ['’]d, third-party, external, todo, wrap\w*, helper, (?:its|their) own
    ^(?:implement|expose|remove|delete|rename), older, earlier versions?""",
    "例如 比如 假设 计划 打算 第三方",
)
_OURS = _any_of("our, my", "我们的")
_OWN = _any_of("(?:y?our|my) own", "我们自己")
# Past one of these a cue has found its object: in "a new file beside `app.py`", `app.py` is not new.
_ENDS_REACH = _any_of(
    "through, via, using, use, with, from, into, in, by, on, of, for, beside, that, which, and, but, then, so",
    "[；。] 通过 使用 改用 调用 并 然后",
)
# What follows one of these is what the writer uses, and no longer what an earlier cue was about.
_MOVES_ON = _any_of(
    r"""\w+(?=;), now, instead(?! of), (?<=\x2c )(?:but|so|then|and [a-z]+(?= ))
    (?<!to )(?:use|set|pass|enable|tune|raise|call(?! it| this)), using, via, through
    (?:controlled|governed|set) by, takes, accepts""",
    "； 改用 通过 使用 设置 调用",
)
_HEADS_PLANS = _any_of(
    "propos(?:al|als|ed), planned, future, hypothetical, custom, new, (?:our|your|my) own, to add",
    "新增 自定义 提议 拟",
)
_HEADS_OTHERS = _any_of("before, was, from, our, your, my, proposed, planned, example", "之前 迁移前 我们 建议 示例")
_ADJECTIVE = re.compile("new|custom|old|legacy|former|future|planned|obsolete|新的|旧的|旧版|原来的", re.IGNORECASE)
_VERB = re.compile(
    r" (?:[a-z]+[^\Wsu]s|is|are|was|were|has|have|gets?|we|you|it|they|will|must|should|can|still)\b"
    r"| (?:call|emit|start|need)\b|[会将]|触发|发出|返回"
)
_NAMES_IT = re.compile(
    r"\b(?:name|function|method|class|module|file|option|flag|setting|key|field|column|table|variable|endpoint|route|path"
    r"|event|command|parameter|argument|value|default|status|state|helper|hook|one|API)e?s?"
    r"(?: (?:is|are|was|were|will be))?\W*$|\b(?:called|named|adds?|exposes?|defines?|provides?|had)\b"
)
_PIECE = r"""(?:`[^`\n]{1,80}`|[\w./-]{0,60}(?:[_./]\w|[a-z][A-Z])[\w./()-]{0,60})"""
_JOINER = r"(?:,? (?:and|or|nor) |, |\s?[、和或]\s?)"
_EARLIER_IN_LIST = re.compile(rf"(?<![\w./-])(?:{_PIECE}{_JOINER}){{1,8}}[`\"“]?$")
_ENDS_IN_JOINER = re.compile(rf"{_JOINER}[`\"“]?$")
_LATER_IN_LIST = re.compile(rf"(?:\([^()]{{0,40}}\))?[`\"”]?(?:{_JOINER}{_PIECE}){{0,8}}")
_STATUS_CELL = re.compile(r"\|\W*(?:new|proposed|planned|removed|dropped|deprecated|新增|已移除)\W*\|", re.IGNORECASE)
_CONSTRUCTS = re.compile(r"\bnew (?=[\w.]{1,80}[(<])")
_ANOTHER_PIECE = re.compile(r"`[^`]+`|\w_\w|[a-z][A-Z]\w+ ")
_PLACEHOLDER = re.compile(
    r"^<.*>$|\.\.\.|…|(?<![A-Za-z])(?:[Mm]y|[Yy]our|[Ss]ome|[Ff]oo|[Bb]a[rz]|[Xx]{3,}|[Ee]xample|[Aa]cme)(?![a-z])"
    r"|(?<![A-Z])(?:MY|YOUR|FOO|BAR|XXX+)(?![A-Za-z])|path/to/|[a-z](?:Foo|Bar|Xxx)(?![a-z])"
)


def intent_at(outline: Outline, start: int, end: int) -> Intent:
    """How the draft holds `text[start:end]`, by the cue that governs that very piece."""
    text, sentence = outline.text, outline.sentence_at(start)
    if _PLACEHOLDER.search(text[start:end]) or (text[start - 1 : start], text[end : end + 1]) == ("<", ">"):
        return "placeholder"
    if sentence.block.kind == "code":
        return "asserted"
    before = _before(sentence, start, 3 * _REACH)
    before = (_EARLIER_IN_LIST.sub("", before) if _ENDS_IN_JOINER.search(before[-7:]) else before)[-_REACH:]
    rest = _LATER_IN_LIST.match(text, end, sentence.end)
    after = text[rest.end() if rest else end : sentence.end][:_REACH]
    if _governs_forward(_REMOVES, before) or _governs_back(_WAS_REMOVED, after):
        return "removed"
    if _governs_forward(_PROPOSES, before) or _governs_back(_WILL_BE_MADE, after):
        return "proposed"
    return "asserted"


def is_hedged(sentence: Sentence, at: int, is_name: bool = False, source_is_ours: bool = True) -> bool:
    """Whether a cue stands in the heading, or in the sentence before the offset `at`, without governing the piece.

    The piece may then well be the writer's own, and only a clear contradiction should fail it. A number that the
    writer sets stays the writer's, but a name that the writer sets or calls is the code's.
    """
    before = _before(sentence, at, 4 * _REACH)
    if not source_is_ours and _OURS.search(before):  # against a library, what is "ours" is the writer's own
        return True
    cues = [found.end() for each in (_LOOSENS, _PROPOSES, _REMOVES) for found in each.finditer(before)]
    if cues and not (is_name and _MOVES_ON.search(before, max(cues) + 2)):
        return True
    after = sentence.text[at - sentence.start :][: 2 * _REACH].partition(" ")[2]
    if is_name and _OWN.search(after):
        return True
    if (gone := _WAS_REMOVED.search(after)) and not re.search(r"[`_;,|]", after[: gone.start()]):
        return True
    heading = sentence.block.headings[-1] if sentence.block.headings else ""
    if sentence.block.kind != "row":
        return any(each.search(heading) for each in (_HEADS_PLANS, _REMOVES))
    column = "".join(heading.split("|")[sentence.text.count("|", 0, at - sentence.start) :][:1])
    return any(each.search(column) for each in (_HEADS_OTHERS, _REMOVES))


def _before(sentence: Sentence, at: int, reach: int) -> str:
    """The sentence or cell up to an offset, without the `new` of a constructor call, which is no cue."""
    end = max(0, at - sentence.start)
    first = max(0, end - reach)
    if sentence.block.kind == "row" and not _STATUS_CELL.search(sentence.text, first, end):
        first = max(first, sentence.text.rfind("|", 0, end))
    return _CONSTRUCTS.sub("    ", sentence.text[first : end + _REACH])[: end - first]


def _governs_forward(cues: re.Pattern[str], before: str) -> bool:
    found = list(cues.finditer(before))
    if not found:
        return False
    between = before[found[-1].end() :]
    if cues is _PROPOSES and _MOVES_ON.search(between, 2):
        return False
    return _is_near(between, 5) and not (_ADJECTIVE.fullmatch(found[-1][0]) and _has_its_own_noun(between))


def _has_its_own_noun(between: str) -> bool:
    """Whether an adjective is spent before the piece, as in "the new dashboard calls `x`"."""
    return _VERB.search(between.strip()) is not None and not _NAMES_IT.search(between)


def _governs_back(cues: re.Pattern[str], after: str) -> bool:
    found = cues.search(after)
    return found is not None and _is_near(after[: found.start()].replace(", which", ""), 3)


def _is_near(between: str, most_words: int) -> bool:
    is_cut_off = ";" in between or _ENDS_REACH.search(between) or _ANOTHER_PIECE.search(between)
    return len(between.split()) <= most_words and not is_cut_off
