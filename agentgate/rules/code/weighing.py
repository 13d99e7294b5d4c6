"""The last stage: weighs what a look-up found against how the draft holds the mention."""

import re
from dataclasses import replace

from agentgate.codeindex.table import SymbolTable, remembered
from agentgate.rules.code.events import respelt_event
from agentgate.rules.code.finding import FOREIGN, Lookup
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import Likeness, nearest, style
from agentgate.rules.code.strays import unless_stray
from agentgate.rules.facts.reading import has_unread_code
from agentgate.rules.mentions.mention import Mention
from agentgate.sources.web import PageCache

_CONTRADICTIONS = ("wrong_spelling", "wrong_method", "wrong_parameter_style", "not_in_enum")
_UNCONFIRMED_VALUE = Lookup(
    "open",
    "value_not_defined",
    why="The code has this word, but is not seen to give it as this value.",
    category="other",
)


def weigh(judge: Judge, mention: Mention, is_default: bool) -> Lookup:
    """The answer is `found`, `wrong`, `open`, or `foreign` for what is no claim."""
    finding, reading = judge.finding(mention), judge.reading
    if finding.answer == "foreign" or (mention.address and _is_linked_page(judge, mention)):
        return FOREIGN
    stance = reading.stance(mention)
    if finding.answer == "found":
        is_value = (
            finding.reason != "member_of_enum"
            and mention.marking != "block"
            and judge.values.is_given_as_value(mention)
        )
        if (is_default or is_value) and not any(
            each.kind in ("class", "enum", "alias") for each in finding.definitions
        ):
            finding = _UNCONFIRMED_VALUE
        return FOREIGN if stance == "removed" else unless_stray(judge, mention, finding)
    if stance != "asserted" or reading.is_own(mention):
        is_near = stance == "proposed" and finding.answer == "wrong"  # so near what the code has, it may be no proposal
        return replace(finding, answer="open", actual=None) if is_near else FOREIGN
    if finding.reason == "resembles_real_name" and mention.kind == "name" and mention.marking != "block":
        finding = respelt_event(judge.table, mention.text) or finding
    if finding.answer == "wrong" or (
        _is_suspect(judge, mention, finding) and not reading.is_hedged(mention, judge.index.is_small)
    ):
        return _if_searched(judge, mention, finding)
    return replace(finding, answer="open", actual=None)


def _is_linked_page(judge: Judge, route: Mention) -> bool:
    """A page that a Web source reads is judged as a link, and need not be the code's."""
    return not route.method and any(web.lists(route.address) for web in judge.library.derived(PageCache).webs)


def _is_suspect(judge: Judge, mention: Mention, finding: Lookup) -> bool:
    """An absent name is, where the draft is plainly speaking of the source."""
    others = [judge.finding(each).answer for each in mention.peers[:30] if each is not mention and each.kind != "word"]
    if finding.answer != "absent":  # but a list of which the code has nothing is someone else's
        return finding.answer == "suspect" and (len(others) < 2 or "found" in others or "open" in others)
    if finding.reason == "only_outside_code" or mention.kind == "path" or (mention.is_plain and not mention.is_called):
        return False
    is_marked = mention.marking == "ticked" or (mention.marking == "bare" and (mention.method or mention.is_called))
    is_whole_subject = (
        judge.index.is_small
        and not judge.index.bundles
        and is_marked
        and (mention.kind != "literal" or "." in mention.text)
    )
    return bool(is_whole_subject) or others.count("found") >= max(2, len(others) / 2) or _has_kin_beside(judge, mention)


def _has_kin_beside(judge: Judge, mention: Mention) -> bool:
    """Whether a real flag stands near this one, or real names whose owner has one with a word of its."""
    if mention.kind == "flag" and not mention.parent:
        return any(
            each.kind == "flag" and judge.finding(each).answer == "found" for each in judge.reading.around(mention)
        )
    if mention.kind != "name" or mention.marking == "block" or "." in mention.text or style(mention.text) != "lower":
        return False
    beside = [judge.finding(each) for each in judge.reading.around(mention, 0) if each.kind != "word"]
    owners = {owner for found in beside for each in found.definitions[:3] for owner in (each, each.owner) if owner}
    kin = (each.name for owner in owners for each in owner.members if style(each.name) == style(mention.text))
    return all(each.answer != "absent" for each in beside) and nearest(mention.text, kin)[0] >= Likeness.KIN


def _if_searched(judge: Judge, mention: Mention, finding: Lookup) -> Lookup:
    """An absence is certain only if all code was read."""
    if has_unread_code(judge.library):
        finding = replace(finding, is_exact=False, why=f"{finding.why} {judge.library.gap_note()}")
    if finding.reason in _CONTRADICTIONS:
        return replace(finding, answer="wrong")
    ending = re.findall(r"/[\w-]+", mention.text)[-1:] if mention.kind == "route" else []
    unread = judge.index.in_code(ending[0], judge.table.unparsed) if ending else None
    is_minified = finding.answer != "wrong" and not mention.is_plain
    if path := (unread and unread.path) or (is_minified and _bundle_with(judge.table, mention.text)):
        return Lookup("open", "search_incomplete", why=f"It may stand in {path}, which no parser has read.")
    return replace(finding, answer="wrong")


@remembered
def _bundle_with(table: SymbolTable, text: str) -> str | None:
    """A minified file that holds `text`. Such files are not parsed, so they prove nothing either way."""
    return next((path for path in table.index.bundles if text in table.library.read(path)), None)
