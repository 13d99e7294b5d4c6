"""Decides, for every built-in rule, whether its PASS or FAIL is certain.

FAIL means verified and wrong, so a guess may not be called one. A ruling is certain only if all of this holds:

1. It is of a kind that code can prove. That a figure stands near similar words, or that a name resembles another, is
   not such a kind. Each rule declares its kinds with a `Certainty`, on its line in builtin.py.
2. The look-up was exact: the draft's syntax names the scope, and the scope is closed. The rule reports this in
   `Ruling.certain`.
3. Nothing near it needs reading. A denial, a question, a change or a condition can turn a wrong name into a true
   sentence, and so can any word of a language that we cannot scan for those. Nor may the draft show by its form that
   it speaks of the name and does not use it.

Any other FAIL is a suspicion, and any other PASS is left to the model. The words in step 3 can only ever take certainty
away, so the list need not be complete to be safe for what it does name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import starmap

from agentgate.codeindex.snippets import is_code
from agentgate.rules.rule import Ruling
from agentgate.text.outline import Outline, Sentence
from agentgate.text.words import CJK, FILLER, has_token

# Sphinx looks these up in the manual, which may declare a protocol or a hook that the code has no class for.
_IN_A_REFERENCE = re.compile(r"(?:(?::\w+:|\{[\w:]+\})`[^`]*|\.\. [\w:]+:: +[\w.]*)\Z")
# What a wrong name raises: the draft may be showing that very failure, or guarding against it.
_NAME_ERROR = re.compile(r"\b(?:Import|ModuleNotFound|Attribute|Name|Type|Reference)Error\b")
_IS_DESCRIBED = re.compile(r"(?:\(\))?[`*]* (?:is|are|seems?) (?!an? |the )")
_TASK_OR_QUOTATION = re.compile(r"\s*(?:[-*+] \[ \] |>)")
_OF_MEMBERS = ("not_a_member", "wrong_owner")
_LONGEST_REFERENCE = 200
_LOOK_BACK = 60
_REACH = 12  # words
_WORD = re.compile(rf"[{CJK}]\s*|[^\s{CJK}]+\s*")
_CODE_SPAN = re.compile(r"``[^`]+``|`[^`]+`|\w+://\S+")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)(.*)", re.MULTILINE)
_PROSE_WORD = re.compile(rf"(?<![\w./-])[^\W\d_A-Z{CJK}]{{2,}}(?![\w(/-])")
_DENIAL = r"""[不没无未] | n['’]t\b | \b(?: no(?:t|ne|thing|where|r)? | never | neither | cannot | missing | lacks?
    | nicht | kein\w* | pas | non | nunca | niet | geen | nie )\b"""
_DENIAL_OR_CHANGE = rf"""{_DENIAL} | [→❌旧ぁ-ん] | [-=]> | 原来 | 改[为成] | 新增
    | \b(?: instead | rather | unlike | wrong | bad | typo | failing\ test | fails | an\ error | avoid
          | (?:I|we|someone)\ \w+[^\We]ed | \w+(?<!call|.nam)ed(?=\ `)
          | was | were | will | \w+['’]ll | used\ to | old | older | former\w* | previous\w* | legacy | todo | planned
          | (?:renam|replac|remov|delet|deprecat|chang|becom|becam|propos|upgrad|introduc)\w*
          | add(?:s|ed|ing)? | implement )\b
    | ^\W*(?:(?:an?|the)\ )?(?:new|before|create|modify|write|update|fix)\b"""
_QUESTION_OR_CONDITION = r"[?？吗若] | 如果 | \b(?: if | unless | whether | suppose | assume | imagine | migrat\w+ )\b"
# An example, or a name that is given to someone: "Axios's", "in Sphinx".
_EXAMPLE = r"""例如 | \w['’]s\ [`*] | \bin\ (?-i:[A-Z][a-z])
    | \b(?: would | could | might | should\ be | we\ should | consider | says | calls\ it | that(?=\ [`*])
          | example | e\.g | such\ as | like | without | except )\b"""
# The further the words stand from a name, the fewer of them bear on it.
_IN_HEADING, _IN_LEAD, _IN_SENTENCE = (
    re.compile("|".join([_DENIAL_OR_CHANGE, _QUESTION_OR_CONDITION, _EXAMPLE][:count]), re.VERBOSE | re.IGNORECASE)
    for count in (1, 2, 3)
)
_DOUBTS = re.compile(f"{_DENIAL} | {_QUESTION_OR_CONDITION}", re.VERBOSE | re.IGNORECASE)


@dataclass(frozen=True)
class Certainty:
    """What one rule can be certain of. Each field lists reason codes, with spaces between."""

    proves: str = ""
    """The FAILs that code can prove."""
    value_passes: str = ""
    """The PASSes that need plain wording too. A name exists however the sentence goes on, but a value may be denied."""
    ignores_wording: bool = False
    """What the rule finds holds whatever the draft says around it."""

    def applied_to(self, ruling: Ruling, outline: Outline, draft: str) -> Ruling:
        """`draft` has the marks that the outline's text may lack."""
        is_fail = ruling.verdict == "FAIL"
        if is_fail and (ruling.reason not in self.proves.split() or _is_cross_reference(draft, ruling)):
            return replace(ruling, certain=False)
        if ruling.certain and not self.ignores_wording and (is_fail or ruling.reason in self.value_passes.split()):
            is_mentioned = is_fail and _is_spoken_of(ruling, outline)
            return replace(ruling, certain=not is_mentioned and is_plain(outline, ruling.start))
        return ruling


def _is_cross_reference(draft: str, ruling: Ruling) -> bool:
    before = draft[max(0, ruling.start - _LONGEST_REFERENCE) : ruling.start]
    return ruling.reason in _OF_MEMBERS and _IN_A_REFERENCE.search(before) is not None


def _is_spoken_of(ruling: Ruling, outline: Outline) -> bool:
    """Whether it is set against the right one, shown to fail, described, quoted, defined here, to do, or not code."""
    text, sentence = outline.text, outline.sentence_at(ruling.start)
    earlier, name = text[max(0, ruling.start - 20_000) : ruling.start], text[ruling.start : ruling.end]
    if any(has_token(earlier, f"{each} {name}") for each in ("def", "class", "function")):
        return True
    if (block := sentence.block).kind == "code":
        code = text[text.rfind("\n", 0, block.start) + 1 : block.end]
        return bool(_NAME_ERROR.search(code)) or (ruling.reason in _OF_MEMBERS and not is_code(sentence.text, code))
    is_a_name = ruling.category != "other" and ruling.reason != "other_version"
    return bool(
        _NAME_ERROR.search(sentence.text)
        or _TASK_OR_QUOTATION.match(text, text.rfind("\n", 0, block.start) + 1)
        or (is_a_name and _IS_DESCRIBED.match(text, ruling.end))
        or (is_a_name and ruling.actual and ruling.actual in sentence.text.replace(name, ""))
    )


def is_denied_or_asked(sentence: Sentence, at: int) -> bool:
    """A name that the sources simply lack is then no suspicion: the sentence may well say so."""
    return _DOUBTS.search(_CODE_SPAN.sub("` ", _around(sentence, at))) is not None


def is_plain(outline: Outline, at: int) -> bool:
    """Whether nothing near the offset needs reading."""
    return not any(starmap(_needs_reading, _nearby(outline, at)))


def _nearby(outline: Outline, at: int) -> Iterator[tuple[str, re.Pattern[str]]]:
    """Its sentence, its headings, and whatever introduces its list, table or code, or points back at that code."""
    index = outline.index_at(at)
    sentence = outline.sentences[index]
    block = sentence.block
    has_title = len(block.headings) > 1 + (block.kind == "row")  # a title says little of any one statement
    yield from ((heading, _IN_HEADING) for heading in block.headings[has_title:])
    if block.kind == "code":
        yield from ((each[1], _IN_HEADING) for each in _COMMENT.finditer(outline.text, block.start, block.end))
        later = (each.text for each in outline.sentences[index : index + _LOOK_BACK] if each.block is not block)
        if (after := next(later, "")).startswith(("This ", "That ")):
            yield after, _IN_HEADING
    else:
        yield _around(sentence, at), _IN_SENTENCE
    if block.kind != "paragraph":
        earlier = reversed(outline.sentences[max(0, index - _LOOK_BACK) : index])
        lead = next((each for each in earlier if _may_introduce(each, sentence)), None)
        yield from [(lead.text, _IN_LEAD)] if lead and lead.block.kind != "heading" else ()


def _around(sentence: Sentence, at: int) -> str:
    """The words on either side of an offset, with the one that opens the sentence and the mark that ends it."""
    before, after = (
        _WORD.findall(part) for part in (sentence.text[: at - sentence.start], sentence.text[at - sentence.start :])
    )
    return "".join([*before[:-_REACH][:1], *before[-_REACH:], *after[:_REACH], sentence.text[-1]])


def _may_introduce(earlier: Sentence, sentence: Sentence) -> bool:
    is_outer_item = (
        earlier.block.kind == "item" and earlier.block.level - (sentence.block.kind == "code") < sentence.block.level
    )
    return is_outer_item or earlier.block.kind in ("paragraph", "heading")


def _needs_reading(text: str, words_to_read: re.Pattern[str]) -> bool:
    prose = _CODE_SPAN.sub("` ", text)
    words = _PROSE_WORD.findall(prose)
    is_another_language = len(words) > 5 and FILLER.isdisjoint(words)
    return is_another_language or not "".join(words).isascii() or words_to_read.search(prose) is not None
