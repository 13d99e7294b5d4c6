"""A large source has nearly every name somewhere. One that no owner vouches for passes only if nothing is amiss."""

import re
from itertools import islice

from agentgate.codeindex import Definition
from agentgate.codeindex.index import Occurrence
from agentgate.rules.code.finding import FOREIGN, Lookup
from agentgate.rules.code.judge import Judge
from agentgate.rules.mentions.mention import Mention

_BY_EXISTENCE = ("defined", "used_in_code", "declared", "flag_declared")
_RETIRES = re.compile(r"deprecat|no longer|renamed|\bold_?\w{0,12} ?=|has been (?:removed|replaced)", re.IGNORECASE)
_SHIM_CHARS = 200
_MOST_SPOTS = 12
_MOST_FILES = 3
_AMONG_STRANGERS = Lookup(
    "open", "other_owner", why="The code has this name, but nothing ties it to what the draft names beside it."
)
_RETIRED = Lookup("open", "only_retired", why="The code has this name only where it deals with an old one.")


def unless_stray(judge: Judge, mention: Mention, finding: Lookup) -> Lookup:
    if mention.kind == "module" and _lacks_an_import(judge, mention):
        return FOREIGN  # the statement says what the module has, and the ruling on that name is the one that counts
    if finding.reason not in _BY_EXISTENCE or judge.index.is_small or mention.marking == "block" or mention.parent:
        return finding
    if not finding.definitions and _is_retired(judge, mention.text):
        return _RETIRED
    is_global = mention.text.isupper() or any(mark in mention.text for mark in ".:/")  # variables, events and files
    return _AMONG_STRANGERS if not is_global and _is_among_strangers(judge, mention, finding) else finding


def _lacks_an_import(judge: Judge, module: Mention) -> bool:
    imported = (each for each in judge.reading.around(module, 0) if each.parent is module)
    return any(judge.finding(each).answer != "found" for each in imported)


def _is_retired(judge: Judge, name: str) -> bool:
    """Whether it is never more than a string, and each time beside talk of deprecation."""
    spots = [each for each in islice(judge.index.spots(name), _MOST_SPOTS) if each.zone in ("code", "string")]
    return bool(spots) and all(each.zone == "string" and _RETIRES.search(_around(judge, each)) for each in spots)


def _around(judge: Judge, spot: Occurrence) -> str:
    return judge.library.read(spot.path)[max(0, spot.start - _SHIM_CHARS) : spot.start + _SHIM_CHARS]


def _is_among_strangers(judge: Judge, mention: Mention, finding: Lookup) -> bool:
    """Whether real names stand near it, but neither its owner nor, in its sentence or list, a fellow member."""
    homes = [*finding.places, *judge.table.named(mention.text, most_files=_MOST_FILES)]
    definitions = [each for each in homes if isinstance(each, Definition)]
    if mention.text[0].isupper() or any(
        each.kind != "flag" and each.owner in (None, each.file) for each in definitions
    ):
        return _is_beside_another_module(judge, mention)
    reading = judge.reading
    near = _real(judge, mention, [*reading.around(mention), *mention.peers[:8], *reading.in_heading(mention)])
    if not near or not _names(near).isdisjoint(owner.name for each in definitions for owner in _holders(each)):
        return False
    if not definitions or mention.kind == "flag":  # with no owner to go by, its file must do
        paths = {each.path for each in homes}
        return not any(place.path in paths for each in near for place in judge.finding(each).places)
    fellows = _names(_real(judge, mention, [*reading.around(mention, 0), *mention.peers[:8]]))
    return not any(kin.member(name) for each in definitions for kin in (each, each.owner) if kin for name in fellows)


def _holders(member: Definition) -> list[Definition]:
    """Its owner and, for what a constructor takes, the class."""
    owners = [each for each in member.owners() if each.owner]
    return owners[: 2 if owners and owners[0].name in ("__init__", "constructor") else 1]


def _is_beside_another_module(judge: Judge, mention: Mention) -> bool:
    """A top-level name has no owner but its module."""
    dotted = (each for each in judge.reading.around(mention, 0) if each.kind == "name" and "." in each.text)
    modules = [one for each in dotted for one in judge.finding(each).definitions[:1] if one.kind == "module"]
    return bool(modules) and not any(judge.resolver.scopes.members([each]).named(mention.text) for each in modules)


def _real(judge: Judge, mention: Mention, others: list[Mention]) -> list[Mention]:
    return [each for each in others if each.text != mention.text and judge.finding(each).answer == "found"]


def _names(mentions: list[Mention]) -> set[str]:
    return {step for each in mentions for step in each.text.split(".")}
