"""The one normaliser. Drafts, sources and quotes are compared as a reader sees them.

Three passes make the plain text: marks and escapes, then Unicode forms, then white space. Each keeps a list of what it
replaced, so a span of the plain text leads back to the raw one. Only struck-out words, and comments inside a line,
are dropped. A link's target stays.
"""

import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property

from agentgate.text.spans import Span
from agentgate.text.words import CJK, occurrences, one_line

_Replace = Callable[[re.Match[str]], str]

_INLINE_TAGS = "a|abbr|b|big|cite|code|em|i|ins|kbd|mark|q|samp|small|span|strong|sub|sup|tt|u|var|wbr"
_BLOCK_TAGS = "blockquote|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|pre|table|tbody|td|th|thead|tr|ul"
# A tag with any other attribute stays, as `hidden` or `style` may change what is seen.
_ATTRIBUTES = r"""(?:\s+(?:class|id|lang|dir|align|rel|target)=(?:"[^"<>]*"|'[^'<>]*'))*"""
STRUCK = r"(?<![~\\])~~(?=[^\s~])[^~]{1,1000}(?<=\S)~~(?!~)|<(?:del|s|strike)>[^<]{0,1000}</(?:del|s|strike)>"
_MARK = re.compile(
    rf"""(?=[`*_\\&<\[\]~\x1b])
    (?: {STRUCK} | (?<=.)<!--[^<>]{{0,1000}}--> | (?P<ticks>`+) | (?P<stars>\*+) | (?P<underscores>_+)
      | (?P<json>(?:\\u[0-9a-fA-F]{{4}})+|\\[nrt]) | \\(?P<escaped>[!-/:-@\[-`{{-~])
      | (?P<entity>&\#?\w{{2,8}};) | (?P<colour>\x1b\[[0-9;]*[A-Za-z])
      | (?P<link>\[(?=[^\[\]]{{1,500}}\]\([^\s()]{{1,2000}}\))) | \]\((?P<target>[^\s()]{{1,2000}})\)
      | <a{_ATTRIBUTES}\s+href=["'](?P<href>[^"'\s<>]*)["']{_ATTRIBUTES}>
      | </?(?:(?P<block>{_BLOCK_TAGS})|{_INLINE_TAGS}){_ATTRIBUTES}\s*/?> )""",
    re.VERBOSE,
)
_LONGEST_MARKED_SPAN = 1000
_NOT_ASCII = re.compile(r"[A-Za-z]?[^\x00-\x7f]+|[\x00-\x08\x0e-\x1f\x7f]")
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("—―", " - ")  # these part clauses, and join no words
    | dict.fromkeys("‘’‚‛ʼ′‹›", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("\u115f\u1160\u3164\uffa0\u2800", "")  # letters that print nothing
    | dict.fromkeys(map(chr, range(0xFE00, 0xFE10)), "")  # variation selectors
)
# NFKC would glue these to the number before them: 10² is not 102, nor 1½ eleven halves.
_KEEPS_ITS_FORM = re.compile("([²³¹¼-¾\u2070-\u209f\u2150-\u215f™℠])")
_SPACE = re.compile(r"(?<=[^\W\d_])(?P<hyphen>-[ \t]*\r?\n\s*)(?=[^\W\d_]|\d+(?![\d.:)]))|\s{2,}|[^\S \n]")
_GAP = re.compile(r"(?:(?<!\S)<[^\s<>]+>|[^\w%$€£]|_)+")
_MAY_CHANGE = re.compile(r"[^ !-%'-)+-;=-Z^a-}]")  # all but printable ASCII that starts no mark
_GAP_IN_A_NUMBER = re.compile(r"(?<=\d)([^a-z0-9%$]+)(?=\d)")
_ASCII_GAPS = bytes(byte for byte in range(128) if _GAP.match(chr(byte)))
_LETTER = rf"[^\W\d_{CJK}]"
_INSIDE_A_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")
OTHER_STOPS = "।॥۔؟։።။។"  # of the Indic, Arabic, Armenian, Ethiopic, Burmese and Khmer scripts
FINAL_PUNCTUATION = ".!?;:,…。！？；：" + OTHER_STOPS
_NEEDS_NO_SPACE = rf"[|\u3001-\u303f\uff00-\uffef{CJK}]"
# Beside a table's bar or a Chinese character, a space parts nothing.
_IDLE_SPACE = rf"(?<={_NEEDS_NO_SPACE}) | (?={_NEEDS_NO_SPACE})"


class _Pass:
    """One substitution over a text, with the way between the offsets before and after it."""

    def __init__(self, before: str, pattern: re.Pattern[str], replace: _Replace) -> None:
        self._old: list[Span] = []
        self._new: list[Span] = []
        pieces: list[str] = []
        done = length = 0
        for match in pattern.finditer(before):
            if (replacement := replace(match)) != match[0]:
                start, end = match.span()
                pieces += before[done:start], replacement
                at = length + start - done
                done, length = end, at + len(replacement)
                self._old.append((start, end))
                self._new.append((at, length))
        self.text = "".join([*pieces, before[done:]])

    def back(self, span: Span) -> Span:
        return _carried(span, self._new, self._old)

    def forward(self, span: Span) -> Span:
        return _carried(span, self._old, self._new)


def _carried(span: Span, source: list[Span], target: list[Span]) -> Span:
    """A span that cuts a replaced piece takes all of it. What vanished at its edges stays outside."""
    start, end = span
    if at := bisect_right(source, start, key=_start):
        start = target[at - 1][0] if start < source[at - 1][1] else start - source[at - 1][1] + target[at - 1][1]
    if at := bisect_left(source, end, key=_start):
        end = target[at - 1][1] + max(end - source[at - 1][1], 0)
    return start, max(start, end)


def _start(span: Span) -> int:
    return span[0]


class _Marks:
    """Says what stands for each Markdown or HTML mark and each escape. Inside a code span, nothing is a mark."""

    def __init__(self) -> None:
        self.code: list[Span] = []
        self._closers: set[int] = set()

    def __call__(self, mark: re.Match[str]) -> str:
        if self.code and mark.start() < self.code[-1][1]:
            return mark[0]
        if mark.start() in self._closers:
            return ""
        if mark["ticks"] or mark["stars"] or mark["underscores"]:
            return "" if self._is_markup(mark) else mark[0]
        if address := mark["target"] or mark["href"]:
            return f" <{address}>" if mark["target"] else f"<{address}> "
        if mark["json"]:
            return str(json.loads(f'"{mark[0]}"')).encode("utf-8", "replace").decode()
        if mark["entity"]:
            return html.unescape(mark[0])
        return mark["escaped"] or (" " if mark["block"] else "^" if mark[0].startswith("<sup") else "")

    def _is_markup(self, mark: re.Match[str]) -> bool:
        text, (start, end) = mark.string, mark.span()
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        if mark["stars"]:  # but not those of `a * b`, `a*b` or `2**3`
            both = before + after
            return not (both.isspace() or both.isdigit() or (end - start == 1 and both.isascii() and both.isalnum()))
        if mark["ticks"]:
            closer = re.compile(rf"(?<!`){mark[0]}(?!`)").search(text, end, end + _LONGEST_MARKED_SPAN)
            self.code += [(end, closer.start())] if closer else []
        elif before.isalnum() or after.isspace():
            return False
        else:
            closer = re.compile(rf"(?<=[^\s_]){mark[0]}(?!\w)").search(text, end, end + _LONGEST_MARKED_SPAN)
        if closer:
            self._closers.add(closer.start())
        return bool(closer or mark["ticks"])


def _one_form(run: re.Match[str]) -> str:
    pieces = _KEEPS_ITS_FORM.split(run[0].translate(_LOOK_ALIKES))
    pieces[::2] = (unicodedata.normalize("NFKC", piece) for piece in pieces[::2])
    return "".join(each for each in "".join(pieces) if each.isspace() or unicodedata.category(each) not in ("Cc", "Cf"))


def _one_space(run: re.Match[str]) -> str:
    if run["hyphen"]:
        return "" if run.string[run.end()].islower() else "-"
    return "\n" if "\n" in run[0] or "\r" in run[0] else " "


def _no_gap(gap: re.Match[str]) -> str:
    text, (start, end) = gap.string, gap.span()
    if not (text[start - 1 : start].isdigit() and text[end : end + 1].isdigit()):
        return ""
    return gap[0] if gap[0] in (".", ",") else " "


def _letters_of(text: str) -> _Pass:
    """Only what a copy never changes: letters in one case, numbers, and signs of money and percent."""
    return _Pass(text.replace("İ", "I").lower(), _GAP, _no_gap)


def _letters(text: str) -> str:
    """`_letters_of(text).text`. Most searches find nothing, and so need no offsets."""
    if not text.isascii() or "<" in text:
        return _letters_of(text).text
    pieces = _GAP_IN_A_NUMBER.split(text.lower())
    pieces[::2] = [each.encode().translate(None, _ASCII_GAPS).decode() for each in pieces[::2]]
    pieces[1::2] = [each if each in (".", ",") else " " for each in pieces[1::2]]
    return "".join(pieces)


class Plain:
    """`raw` as a reader sees it. In `text`, each run of white space is one space or one line break."""

    def __init__(self, raw: str, *, has_marks: bool = True) -> None:
        self.raw = self.text = raw
        self._marks = _Marks()
        self._passes: list[_Pass] = []
        if _is_plain(raw):
            return
        passes = ((_MARK, self._marks), (_NOT_ASCII, _one_form), (_SPACE, _one_space))
        for pattern, replace in passes if has_marks else passes[1:]:
            if pattern.search(self.text):
                self._passes.append(_Pass(self.text, pattern, replace))
                self.text = self._passes[-1].text

    def to_raw(self, span: Span) -> Span:
        for each in reversed(self._passes):
            span = each.back(span)
        return span

    def from_raw(self, span: Span) -> Span:
        for each in self._passes:
            span = each.forward(span)
        return span

    @property
    def code(self) -> list[Span]:
        """The parts of `text` that stood between backticks."""
        return list(map(self.from_raw, self._marks.code))

    @cached_property
    def _letters(self) -> _Pass:
        return _letters_of(self.text)

    @cached_property
    def letters(self) -> str:
        """What `find` compares."""
        return _letters(self.text) if self.text.isascii() else self._letters.text

    def find(self, piece: str) -> Iterator[Span]:
        """Each span of `raw` that has the words and numbers of `piece`. Case, spaces and punctuation may differ."""
        wanted = _letters(plain(piece))
        for at in occurrences(self.letters, wanted):
            start, end = self._letters.back((at, at + len(wanted)))
            if not (_INSIDE_A_WORD.match(self.text, start) or _INSIDE_A_WORD.match(self.text, end)):
                yield self.to_raw((start, end))

    def find_quotation(self, quotation: str) -> Span | None:
        """Where quoted words stand, if `…` may skip some."""
        spans: list[Span] = []
        for piece in filter(lambda piece: any(map(str.isalnum, piece)), _ELLIPSIS.split(quotation)):
            span = next((each for each in self.find(piece) if not spans or each[0] >= spans[-1][1]), None)
            if span is None:
                return None
            spans.append(span)
        return (spans[0][0], spans[-1][1]) if spans else None


def plain(raw: str, *, has_marks: bool = True) -> str:
    """`has_marks` is false for text that is no Markdown, such as a name or a line of code."""
    return raw if _is_plain(raw) else Plain(raw, has_marks=has_marks).text


def _is_plain(raw: str) -> bool:
    return "  " not in raw and not _MAY_CHANGE.search(raw)


def flat(text: str, *, is_code: bool = False) -> str:
    """`text` as two sentences are compared: no marks, line breaks or final stop."""
    line = one_line(plain(text, has_marks=not is_code))
    if "|" in line or not line.isascii():
        line = re.sub(_IDLE_SPACE, "", line)
    return line.rstrip(FINAL_PUNCTUATION + " ")
