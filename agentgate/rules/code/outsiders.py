"""Signs that a name which the code lacks is someone else's: the writer's own, or another product's."""

import re

from agentgate.extract.mention import Mention
from agentgate.rules.code.foreign import TOOLS
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import folded

_PRODUCT = r"(?P<product>[A-Z][A-Za-z0-9]+|[a-z]+(?:-[a-z]+)*)"
_OWNER_BEFORE = re.compile(
    rf"(?:(?<![\w`.-]){_PRODUCT}(?:['’]s|,? whose| ?的| (?:has|calls (?:it|this))\b)"
    r"|\b(?:[Ii]n|With|On) (?P<place>[A-Za-z]+)(?:,| set))"
    r"[^.;；。|]{0,45}$",
    re.ASCII,
)
_OWNER_AFTER = re.compile(rf"(?:\(\))?`?(?: \w+)? (?:in|from|of) {_PRODUCT}\b(?![`.(]\w)", re.ASCII)
_NO_PRODUCTS = ("API", "SDK", "CLI", "URL", "HTTP", "JSON", "YAML", "CI", "Python", "JavaScript", "TypeScript", "Go")
_SUBCLASS = re.compile(r"`?,? (?:an? |which |that )?(?:derive[sd] from|subclass(?:es| of)|extend(?:s|ing)|inherits?)\b")


def is_anothers(judge: Judge, mention: Mention) -> bool:
    """As in "Sphinx's `x`" and "`x` in Sphinx", or a class that is introduced by its base."""
    if mention.marking == "block":
        return False
    text, sentence = judge.reading.text, judge.reading.sentence(mention)
    listed = judge.reading.inline_list(mention)
    start, end = listed[0].start, listed[-1].end
    before = _OWNER_BEFORE.search(text, max(sentence.start, start - 80), start)
    after = _OWNER_AFTER.match(text, end, sentence.end)
    if before and before.start() == sentence.start and judge.index.is_small and (before["product"] or "").istitle():
        before = None  # as likely a part of the project as another product
    products = [before and (before["product"] or before["place"]), after and after["product"]]
    is_subclass = _SUBCLASS.match(text, mention.end, sentence.end) is not None and not judge.index.is_small
    return is_subclass or any(_is_other_product(judge, each) for each in products if each)


def is_in_anothers_column(judge: Judge, mention: Mention) -> bool:
    """In a table that sets the source against another product."""
    sentence = judge.reading.sentence(mention)
    if sentence.block.kind != "row":
        return False
    heads = [folded("".join(cell.split()[:1])) for cell in sentence.block.headings[-1].split("|")]
    column, names = sentence.text.count("|", 0, mention.start - sentence.start), _own_names(judge)
    own = [at for at, head in enumerate(heads) if head in names]
    if len(own) != 1 or column == own[0]:
        return False
    answers = [judge.finding(each).answer for each in mention.peers[:30]]
    return 2 * answers.count("found") <= len(answers)


def _own_names(judge: Judge) -> list[str]:
    return [
        folded(each) for each in (*judge.resolver.imports.packages, *judge.table.folders) if "/" not in each and each
    ]


def _is_other_product(judge: Judge, word: str) -> bool:
    names = _own_names(judge)
    if word.lower() in TOOLS:
        return word.lower() not in (*names, "python", "node", "go", "make")
    if "-" in word:  # a plugin, as a rule named after what it extends
        return folded(word) not in names and any(folded(each) in names for each in word.split("-"))
    if any(folded(word) in name for name in names) or judge.table.types(word) or judge.table.modules(word.lower()):
        return False
    return (
        word[0].isupper()
        and word not in _NO_PRODUCTS
        and not re.search(rf"(?<![\w`.-]){word.lower()}\b(?![`./-])", judge.reading.text)
    )


def strangers_beside(judge: Judge, mention: Mention) -> int:
    """How many other names its list or column has, if the code is known to have none of them."""
    others = [judge.finding(each) for each in mention.peers[:30] if each is not mention and each.kind != "word"]
    lacking = sum(each.answer not in ("found", "open") for each in others)
    return 0 if 2 * lacking <= len(others) or any(each.answer == "found" for each in others) else lacking
