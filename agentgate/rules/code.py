"""The rule for what a draft says of code: names, routes, paths, commands, flags and values (R1, R4, R6).

It works in three stages. `mentions` finds each piece that names something. `names`, `routes`, `paths`, `commands` and
`values` search the sources for it, and answer with a `Lookup`. This module then sets that answer against the wording:
a name that the draft only proposes is no claim, and an absent one fails only if the draft plainly speaks of the source.

A class that takes just a `Library` is an index: get it with `library.derived(TheClass)`, so that it is built once.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import contains

from agentgate.codeindex import TYPE_KINDS, Definition, SymbolTable, memoized
from agentgate.codeindex.languages import has_unread_code
from agentgate.rules.certainty import is_denied_or_asked
from agentgate.rules.lookup import BUILT_IN, NEXT_STEP, NO_CLAIM, STANDARD_MODULES, Lookup, rulings
from agentgate.rules.mentions import Mention
from agentgate.rules.mentions.draft import DraftMentions
from agentgate.rules.names import MentionChecker
from agentgate.rules.names.strings import as_respelt
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import Similarity, nearest, style
from agentgate.rules.values import ValueChecker
from agentgate.rules.values.stated import numbers_in
from agentgate.sources.web import PageCache

_CONTRADICTIONS = ("wrong_spelling", "wrong_method", "wrong_parameter_style", "not_in_enum")
_NOT_THIS_VALUE = "The code has this word, but is not seen to give it as this value."
_BY_EXISTENCE = ("defined", "used_in_code", "declared", "flag_declared")
_RETIRES = re.compile(r"deprecat|no longer|renamed|\bold_?\w{0,12} ?=|has been (?:removed|replaced)", re.IGNORECASE)
_SHIM_CHARS = 200
_MOST_HITS = 12
_MOST_FILES = 3
_UNRELATED = Lookup(
    "open", "other_owner", why="The code has this name, but nothing ties it to what the draft names beside it."
)
_RETIRED = Lookup("open", "only_retired", why="The code has this name only where it deals with an old one.")


def code_claims(case: Case) -> Iterator[Ruling]:
    if not (case.library.has_file_sources and case.library.derived(SymbolTable).index.code_size):
        yield from _left_open(case)
        return
    checker = MentionChecker(case)
    defaults = ValueChecker(checker)
    for mention in checker.draft.mentions.found:
        is_default, compared = defaults.default_at(mention)
        result = compared or _decide(checker, mention, is_default)
        if result.answer != "no_claim":
            yield from rulings(case, mention, result)
    yield from defaults.rulings(case)


def _left_open(case: Case) -> Iterator[Ruling]:
    draft = case.derived(DraftMentions)
    for each in draft.mentions.found:
        root = each.text.partition(".")[0]
        is_literal = each.kind not in ("word", "command") and not (each.is_plain and each.marking != "ticked")
        is_external = root in BUILT_IN or (root in STANDARD_MODULES and root != each.text) or root in draft.own_names
        if is_literal and not is_external and draft.intent(each) == "asserted":
            is_joined = each.method and case.text[each.method_start + len(each.method) : each.start].isspace()
            yield _no_source(each.method_start if is_joined else each.start, each.end, "R4")
    for sentence in case.outline.sentences:
        numbers = numbers_in(draft, sentence)
        yield from (_no_source(each.start, each.end, "other") for each in numbers if each.is_measure)


def _no_source(start: int, end: int, category: str) -> Ruling:
    ruling = partial(Ruling, start=start, end=end, verdict="OPEN", category=category, next_step=NEXT_STEP)
    return ruling(reason="no_source", why="No source holds code to look in.", tried="Nothing could be searched.")


def _decide(checker: MentionChecker, mention: Mention, is_default: bool) -> Lookup:
    """The answer is `found`, `wrong`, `open`, or `no_claim` for what is no claim."""
    result, draft = checker.look_up(mention), checker.draft
    # A page that a Web source reads is checked as a link, and need not be the code's.
    webs = checker.library.derived(PageCache).webs if mention.address and not mention.method else ()
    if result.answer == "no_claim" or any(web.lists(mention.address) for web in webs):
        return NO_CLAIM
    intent = draft.intent(mention)
    if result.answer == "found":
        may_be_value = result.reason != "member_of_enum" and mention.marking != "block"
        is_value = is_default or (may_be_value and checker.values.is_given_as_value(mention))
        if is_value and not any(each.kind in TYPE_KINDS for each in result.definitions):
            result = Lookup("open", "value_not_defined", why=_NOT_THIS_VALUE, category="other")
        return NO_CLAIM if intent == "removed" else _unless_unowned(checker, mention, result)
    if intent != "asserted" or draft.is_own(mention):
        is_near = intent == "proposed" and result.answer == "wrong"  # so near what the code has, it may be no proposal
        return replace(result, answer="open", actual=None) if is_near else NO_CLAIM
    if result.reason == "resembles_real_name" and mention.kind == "name" and mention.marking != "block":
        event = as_respelt(checker.index, mention.text, False)  # the same but for separators outranks a similar name
        result = event if event and event.actual else result
    is_suspect = _is_suspect(checker, mention, result) and not draft.is_hedged(mention, checker.index.is_small)
    if result.answer == "wrong" or is_suspect:
        return _if_searched(checker, mention, result)
    return replace(result, answer="open", actual=None)


def _is_suspect(checker: MentionChecker, mention: Mention, result: Lookup) -> bool:
    """An absent name is, where the draft is plainly speaking of the source."""
    peers = (each for each in mention.peers[:30] if each is not mention and each.kind != "word")
    others = [checker.look_up(each).answer for each in peers]
    if result.answer != "absent":  # but a list of which the code has nothing is someone else's
        return result.answer == "suspect" and (len(others) < 2 or "found" in others or "open" in others)
    if result.reason == "only_outside_code" or mention.kind == "path" or (mention.is_plain and not mention.is_called):
        return False
    is_marked = mention.marking == "ticked" or (mention.marking == "bare" and (mention.method or mention.is_called))
    is_name = is_marked and (mention.kind != "literal" or "." in mention.text)
    is_whole_subject = is_name and checker.index.is_small and not checker.index.bundles
    is_whole_subject = is_whole_subject and not is_denied_or_asked(checker.draft.sentence(mention), mention.start)
    is_among_real = others.count("found") >= max(2, len(others) / 2)
    return bool(is_whole_subject) or is_among_real or _has_related_name(checker, mention)


def _has_related_name(checker: MentionChecker, mention: Mention) -> bool:
    """Whether a real flag stands near this one, or real names whose owner has a member with one of its words."""
    if mention.kind == "flag" and not mention.parent:
        flags = (each for each in checker.draft.around(mention) if each.kind == "flag")
        return any(checker.look_up(each).answer == "found" for each in flags)
    if mention.kind != "name" or mention.marking == "block" or "." in mention.text or style(mention.text) != "lower":
        return False
    beside = [checker.look_up(each) for each in checker.draft.around(mention, 0) if each.kind != "word"]
    owners = {owner for found in beside for each in found.definitions[:3] for owner in (each, each.owner) if owner}
    related = (each.name for owner in owners for each in owner.members if style(each.name) == style(mention.text))
    return all(each.answer != "absent" for each in beside) and nearest(mention.text, related)[0] >= Similarity.RELATED


def _if_searched(checker: MentionChecker, mention: Mention, result: Lookup) -> Lookup:
    """An absence is certain only if all code was read."""
    if has_unread_code(checker.library):
        result = replace(result, is_exact=False, why=f"{result.why} {checker.library.gap_note()}")
    if result.reason in _CONTRADICTIONS:
        return replace(result, answer="wrong")
    ending = re.findall(r"/[\w-]+", mention.text)[-1:] if mention.kind == "route" else []
    unread = checker.index.in_code(ending[0], checker.table.unparsed) if ending else None
    is_minified = result.answer != "wrong" and not mention.is_plain
    if path := (unread and unread.path) or (is_minified and _bundle_with(checker.table, mention.text)):
        return Lookup("open", "search_incomplete", why=f"It may stand in {path}, which no parser has read.")
    return replace(result, answer="wrong")


@memoized
def _bundle_with(table: SymbolTable, text: str) -> str | None:
    """A minified file that holds `text`. Such files are not parsed, so they prove nothing either way."""
    return next((path for path in table.index.bundles if table.library.scan(path, contains, text)), None)


def _unless_unowned(checker: MentionChecker, mention: Mention, result: Lookup) -> Lookup:
    """A large source has nearly every name somewhere, so one found with no owner passes only if nothing is amiss."""
    imported = [each for each in checker.draft.around(mention, 0) if each.parent is mention]
    if mention.kind == "module" and any(checker.look_up(each).answer != "found" for each in imported):
        return NO_CLAIM  # the statement says what the module has, and the ruling on that name is the one that counts
    if result.reason not in _BY_EXISTENCE or checker.index.is_small or mention.marking == "block" or mention.parent:
        return result
    if not result.definitions and _is_retired(checker, mention.text):
        return _RETIRED
    is_global = mention.text.isupper() or any(mark in mention.text for mark in ".:/")  # variables, events and files
    return _UNRELATED if not is_global and _is_unrelated(checker, mention, result) else result


def _is_retired(checker: MentionChecker, name: str) -> bool:
    """Whether it is never more than a string, and each time beside talk of deprecation."""
    hits = [each for each in islice(checker.index.find_all(name), _MOST_HITS) if each.zone in ("code", "string")]
    starts = ((each.path, max(0, each.start - _SHIM_CHARS), each.start + _SHIM_CHARS) for each in hits)
    around = (checker.library.read(path)[start:end] for path, start, end in starts)
    return {each.zone for each in hits} == {"string"} and all(map(_RETIRES.search, around))


def _is_unrelated(checker: MentionChecker, mention: Mention, result: Lookup) -> bool:
    """Whether real names stand near it, but neither its owner nor, in its sentence or list, a fellow member."""
    homes = [*result.places, *checker.table.named(mention.text, most_files=_MOST_FILES)]
    definitions = [each for each in homes if isinstance(each, Definition)]
    is_top_level = any(each.kind != "flag" and each.owner in (None, each.file) for each in definitions)
    if is_top_level or mention.text[0].isupper():
        return _is_beside_another_module(checker, mention)
    draft = checker.draft
    near = _found_among(checker, mention, [*draft.around(mention), *mention.peers[:8], *draft.in_heading(mention)])
    if not near or not _name_parts(near).isdisjoint(owner.name for each in definitions for owner in _holders(each)):
        return False
    if not definitions or mention.kind == "flag":  # with no owner to go by, its file must do
        paths = {each.path for each in homes}
        return not any(place.path in paths for each in near for place in checker.look_up(each).places)
    siblings = _name_parts(_found_among(checker, mention, [*draft.around(mention, 0), *mention.peers[:8]]))
    holders = (one for each in definitions for one in (each, each.owner) if one)
    return not any(each.member(name) for each in holders for name in siblings)


def _holders(member: Definition) -> list[Definition]:
    """Its owner and, for what a constructor takes, the class."""
    owners = [each for each in member.owners() if each.owner]
    return owners[: 2 if owners and owners[0].name in ("__init__", "constructor") else 1]


def _is_beside_another_module(checker: MentionChecker, mention: Mention) -> bool:
    """A top-level name has no owner but its module."""
    dotted = (each for each in checker.draft.around(mention, 0) if each.kind == "name" and "." in each.text)
    modules = [one for each in dotted for one in checker.look_up(each).definitions[:1] if one.kind == "module"]
    return bool(modules) and not any(checker.resolver.scopes.members([each]).named(mention.text) for each in modules)


def _found_among(checker: MentionChecker, mention: Mention, others: list[Mention]) -> list[Mention]:
    return [each for each in others if each.text != mention.text and checker.look_up(each).answer == "found"]


def _name_parts(mentions: list[Mention]) -> set[str]:
    return {step for each in mentions for step in each.text.split(".")}
