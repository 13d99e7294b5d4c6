"""The last stage: weighs what a look-up found against how the draft holds the mention."""

import re
from dataclasses import replace

from agentgate.extract.mention import Mention
from agentgate.extract.stance import is_plainly_own, role_at
from agentgate.rules.code.events import respelt_event
from agentgate.rules.code.finding import FOREIGN, Finding
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.likeness import Likeness, nearest, parts, sole, style
from agentgate.rules.code.outsiders import is_anothers, is_in_anothers_column, strangers_beside
from agentgate.rules.code.strays import unless_stray
from agentgate.rules.facts.reading import has_unread_code
from agentgate.sources.definitions.table import Table, remembered
from agentgate.sources.web import Visits

_CONTRADICTIONS = ("wrong_spelling", "wrong_method", "wrong_parameter_style", "not_in_enum")
_DATA_FIELD = re.compile(r"(?:_id|[a-z]Id|_at|[a-z]At)$")
_ANY_VERB = ("get", "handle", "process", "run", "send", "load", "save", "fetch", "create", "make", "check", "parse")
_SLIPS = ("wrong_spelling", "resembles_real_name")
_UNCONFIRMED_VALUE = Finding(
    "open",
    "value_not_defined",
    why="The code has this word, but is not seen to give it as this value.",
    category="other",
)


def weigh(judge: Judge, mention: Mention, is_default: bool) -> Finding:
    """The answer is `found`, `wrong`, `open`, or `foreign` for what is no claim."""
    finding, reading = judge.finding(mention), judge.reading
    if finding.answer == "foreign" or (mention.address and _is_linked_page(judge, mention)):
        return FOREIGN
    stance = reading.stance(mention)
    if finding.answer == "found":
        if stance == "removed":
            return FOREIGN
        is_value = (
            finding.reason != "member_of_enum"
            and mention.marking != "block"
            and judge.values.is_given_as_value(mention)
        )
        is_unconfirmed = (is_default or is_value) and not _is_class(finding)
        return _UNCONFIRMED_VALUE if is_unconfirmed else unless_stray(judge, mention, finding)
    is_slip = finding.answer == "wrong" and finding.reason in _SLIPS and finding.actual
    if stance == "proposed" and (is_slip or finding.reason == "wrong_owner"):
        return replace(finding, answer="open", actual=None)  # so near what the code has, it may be no proposal
    if stance != "asserted" or (reading.is_own(mention) and not finding.actual):
        return FOREIGN
    if (
        finding.category == "R6"
        and style(mention.text) == "Capital"
        and mention.text.isalpha()
        and not judge.index.is_small
    ):
        finding = finding if reading.says_emitted(mention) else replace(finding, answer="absent")  # it may be a class
    if mention.marking == "bare" and not mention.is_called and _is_plural(judge, mention):
        return FOREIGN
    return _asserted(judge, mention, finding)


def _asserted(judge: Judge, mention: Mention, finding: Finding) -> Finding:
    reading = judge.reading
    is_small, strangers = judge.index.is_small, strangers_beside(judge, mention)
    is_list_foreign = strangers > 2 and (not is_small or reading.sentence(mention).block.kind == "row")
    if (is_list_foreign and not _is_tied(finding)) or is_in_anothers_column(judge, mention):
        return replace(finding, answer="open", actual=None)
    is_hedged = reading.is_hedged(mention, source_is_ours=is_small) and (
        mention.is_plain or not _is_among_real(judge, mention)
    )
    is_hedged = is_hedged or (strangers > 1 and not is_small and not _is_tied(finding))
    is_own = not is_small and is_plainly_own(reading.sentence(mention), mention.start, mention.end)
    if (is_own or is_anothers(judge, mention)) and not _is_tied(finding) and finding.reason != "wrong_spelling":
        return replace(finding, answer="open", actual=None)
    if finding.reason == "resembles_real_name" and mention.kind == "name" and mention.marking != "block":
        finding = respelt_event(judge.table, mention.text) or finding
    if finding.reason == "only_consumed" and judge.index.is_small and reading.says_emitted(mention):
        finding = replace(finding, answer="suspect")
    if (finding.answer == "absent" or (finding.reason == "no_routes" and mention.peers)) and not is_hedged:
        finding = _from_context(judge, mention, finding)
    if finding.answer == "wrong" or (finding.answer == "suspect" and not is_hedged):
        return _if_proved(judge, mention, finding)
    return replace(finding, answer="open", actual=None)


def _is_linked_page(judge: Judge, route: Mention) -> bool:
    """A page that a Web source reads is judged as a link, and need not be the code's."""
    return not route.method and any(web.lists(route.address) for web in judge.library.derived(Visits).webs)


def _is_plural(judge: Judge, mention: Mention) -> bool:
    """Prose inflects the name of a class, as in "two WebSockets"."""
    return (
        mention.text.isalpha()
        and mention.text[0].isupper()
        and mention.text.endswith("s")
        and bool(judge.index.in_code(mention.text[:-1]))
    )


def _is_tied(finding: Finding) -> bool:
    """Whether the draft itself gives the name to something of the source's."""
    return finding.answer == "wrong" and not finding.is_guess and finding.reason not in _SLIPS


def _is_among_real(judge: Judge, mention: Mention) -> bool:
    others = [judge.finding(each).answer for each in mention.peers[:30] if each is not mention and each.kind != "word"]
    return others.count("found") >= max(2, len(others) / 2)


def _is_class(finding: Finding) -> bool:
    return any(each.kind in ("class", "enum", "alias") for each in finding.definitions)


def _from_context(judge: Judge, mention: Mention, finding: Finding) -> Finding:
    """An absent name is suspect where the draft is plainly speaking of the source."""
    if judge.index.is_small and _is_marked_as_code(mention, finding):
        return replace(finding, answer="suspect")
    if finding.reason == "only_outside_code" or mention.is_plain or mention.kind == "path":
        return finding
    if _is_among_real(judge, mention):
        return replace(finding, answer="suspect")
    if mention.marking == "block" or mention.kind not in ("name", "flag") or _DATA_FIELD.search(mention.text):
        return finding
    finding = _among_kin(judge, mention, finding) if mention.kind == "name" else finding
    return replace(finding, answer="suspect") if _is_offered_as_feature(judge, mention, finding) else finding


def _is_offered_as_feature(judge: Judge, mention: Mention, finding: Finding) -> bool:
    """The reader is told to use it, in a passage that is about the source. A variable may be anyone's."""
    if mention.text.isupper() or ("." in mention.text and finding.reason != "not_a_member"):
        return False
    reading = judge.reading
    near = [each for each in reading.around(mention) if each.kind != "word" and not each.is_plain]
    real = [each for each in near if judge.finding(each).answer == "found"]
    if not real or 4 * len(real) < len(near):
        return False
    sentence = reading.sentence(mention)
    if mention.kind == "flag":
        return any(each.kind == "flag" and reading.sentence(each) is sentence for each in real)
    listed = reading.inline_list(mention)
    role = role_at(sentence, listed[0].start, listed[-1].end)
    is_named_as_one = role == "feature" and "." not in mention.text
    is_class = style(mention.text) == "Capital"  # often another library's, and made of the same words
    return is_named_as_one or bool(role and not is_class and _is_in_its_words(judge, mention.text))


def _is_in_its_words(judge: Judge, name: str) -> bool:
    """An invented name is as a rule made of the source's own words. The writer's names bring in others."""
    holders = ((word, judge.index.words_containing(word)[:300]) for word in parts(name))
    return all(any(word in parts(each) for each in names) for word, names in holders)


def _is_marked_as_code(mention: Mention, finding: Finding) -> bool:
    if mention.kind == "literal":
        return finding.reason == "only_outside_code" or (mention.marking == "ticked" and "." in mention.text)
    if mention.marking == "bare":
        return bool(mention.method) or mention.is_called
    return mention.marking == "ticked" and (mention.is_called or not mention.is_plain)


def _among_kin(judge: Judge, mention: Mention, finding: Finding) -> Finding:
    """It shares a word with what stands beside the real names of its sentence, as `enqueue_after` with `enqueue_at`."""
    beside = [judge.finding(each) for each in judge.reading.around(mention, 0) if each.kind != "word"]
    real = [each for found in beside for each in found.definitions[:3]]
    if not real or "." in mention.text or sum(each.answer == "absent" for each in beside) > len(real):
        return finding
    owners = dict.fromkeys(owner for each in real for owner in (each, each.owner) if owner)
    kin = {
        m.name: m
        for owner in owners
        for m in owner.members
        if m.kind != "local" and style(m.name) == style(mention.text)
    }
    grade, names = nearest(mention.text, (name for name in kin if len(parts(name)) > 1))
    if grade < Likeness.KIN:
        is_among_real = len(real) > 1 and all(each.answer == "found" for each in beside)
        return (
            replace(finding, answer="suspect") if is_among_real and _is_in_its_words(judge, mention.text) else finding
        )
    if grade is Likeness.KIN and parts(mention.text)[0] in _ANY_VERB and not _is_in_its_words(judge, mention.text):
        return finding
    places = tuple(kin[name] for name in names[:3])
    return replace(finding, answer="suspect", reason="resembles_real_name", places=places, actual=sole(grade, names))


def _if_proved(judge: Judge, mention: Mention, finding: Finding) -> Finding:
    """An absence counts only if everything was read."""
    if finding.reason in _CONTRADICTIONS:
        return replace(finding, answer="wrong")
    if has_unread_code(judge.library):
        return Finding("open", "search_incomplete", why=f"{finding.why} {judge.library.absence_note()}")
    ending = re.findall(r"/[\w-]+" if mention.kind == "route" else r"[\w-]+", mention.text)[-1:]
    needs_parser = finding.reason in ("no_such_route", "wrong_owner") and ending
    unparsed = judge.table.unparsed
    if finding.reason == "wrong_owner":  # the name is real, so only its owner's files matter
        unparsed = unparsed & {each.path for each in finding.places[:1]}
    unread = judge.index.in_code(ending[0], unparsed) if needs_parser else None
    is_minified = finding.answer != "wrong" and not mention.is_plain and mention.kind != "flag"
    if path := (unread and unread.path) or (is_minified and _bundle_with(judge.table, mention.text)):
        return Finding("open", "search_incomplete", why=f"It may stand in {path}, which no parser has read.")
    return replace(finding, answer="wrong")


@remembered
def _bundle_with(table: Table, text: str) -> str | None:
    """A minified file that holds `text`. Such files are not parsed, so they prove nothing either way."""
    return next((path for path in table.index.bundles if text in table.library.read(path)), None)
