"""The words that a draft gives as defaults: `fast`, true, "on", 127.0.0.1."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agentgate.rules.code.stated.numbers import Number
from agentgate.rules.code.stated.voice import DEFAULT_FOLLOWS
from agentgate.text.outline import Sentence
from agentgate.text.words import FILLER

_SWITCHES = dict.fromkeys(["true", "on", "enabled", "yes", "开启", "启用", "打开"], True)
_SWITCHES |= dict.fromkeys(["false", "off", "disabled", "no", "关闭", "禁用"], False)
_TOKEN = re.compile(
    r"""`(["']?)(?P<ticked>[^`\s"'(){}=]{1,80})\1` | ["“'](?P<quoted>[^\s"“”'`]{1,80}?)[,.]?["”'](?!\w)
    | (?P<han>开启|启用|打开|关闭|禁用)
    | (?<![\w`./:@-])(?P<bare>[\w/:](?:[\w/@-]|[.:](?=[\w/])){0,80}(?:(?<=\w):(?=[,.]))?)""",
    re.VERBOSE | re.ASCII,
)
_LEADS_TO_VALUE = re.compile(
    r"(?:\b(?:is|are|to|of|as|value|under)|(?:[(,#]|//) ?[Dd]efault|[:=：(|–—#]|//| -|为|是|默认值?|使用)[\s*]*$",
    re.ASCII,
)
_ENDS_VALUE = re.compile(r"[*\s]*(?:[.,;)|(#/–—]|[^\x00-\x7f]|$|(?:and|but|so|which|unless|by|out|if|when)\b)")


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    sentence: Sentence
    is_marked: bool
    """It stands in backticks or quotes."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def switch(self) -> bool | None:
        return _SWITCHES.get(self.text.lower())


def stated_words(sentence: Sentence, numbers: list[Number]) -> Iterator[Word]:
    """Each word that stands where a value would. Only the code can tell whether it is one."""
    text = sentence.text[:2000]
    for match in _TOKEN.finditer(text):
        group = match.lastgroup or ""
        word = Word(match[group], sentence.start + match.start(group), sentence, group in ("ticked", "quoted"))
        if any(each.start < word.end and word.start < each.quantity.end + sentence.start for each in numbers):
            continue
        is_led = _LEADS_TO_VALUE.search(text, max(0, match.start() - 16), match.start()) or (
            group == "quoted" and text.endswith("the default ", 0, match.start())
        )
        rest = text[match.end() : match.end() + 40].lstrip("* ")
        if word.is_marked:
            if is_led or DEFAULT_FOLLOWS.match(rest):
                yield word
        elif (word.switch is not None or word.text.lower() not in FILLER) and _ENDS_VALUE.match(text, match.end()):
            is_appositive = text.endswith(", ", 0, match.start()) and DEFAULT_FOLLOWS.match(rest)
            if (is_led or is_appositive) and not word.text.lower().startswith("default"):
                yield word
