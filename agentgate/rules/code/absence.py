"""What it means that a name is missing from its owner, or from the code as a whole."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import FOREIGN, UNKNOWN_OWNER, Finding, Place
from agentgate.rules.code.foreign import COMMON_MEMBERS
from agentgate.rules.code.likeness import Likeness, folded, nearest, parts, sole, style
from agentgate.rules.code.resolving.scopes import Scope
from agentgate.sources.definitions import Table
from agentgate.sources.definitions.languages import role_of
from agentgate.sources.definitions.table import remembered

_COMMON_PREFIXES = ("DEFAULT_", "MAX_", "MIN_", "API_", "HTTP_", "LOG_", "ERR_", "SSL_", "AWS_")
_ON_ITSELF = re.compile(r"(?:\b(?:self|this|cls)|super\(?\)?)\.$")
_CANDIDATES = 80
_Resemblance = tuple[Likeness, tuple[Place, ...], list[str]]


def missing_from(table: Table, name: str, scope: Scope, is_guess: bool = False, takes_any: bool = False) -> Finding:
    """`is_guess`: the owner was inferred. `takes_any`: an open scope here accepts the caller's own names."""
    if (
        not scope.members
        or name.startswith("__")
        or (name in COMMON_MEMBERS and not takes_any and _may_be_built_in(scope))
    ):
        return UNKNOWN_OWNER
    grade, names = nearest(name, (each.name for each in scope.members))
    owner = next((each for each in scope.owners if each.members), scope.owners[0])
    places: tuple[Place, ...] = tuple(scope.named(each)[0] for each in names[:3]) or (owner,)
    why = f"{owner.full_name or owner.path} has no {name}."
    finding = Finding("wrong", "not_a_member", places, sole(grade, names), why)
    is_sure = scope.is_closed and not is_guess
    elsewhere = table.likely_definition(name)
    if grade is Likeness.RESPELT and (is_sure or not (elsewhere or name[0] != names[0][0])):
        return replace(finding, reason="wrong_spelling")
    if elsewhere is None:
        if is_sure or (grade is Likeness.MISTYPED and not is_guess):
            return finding
        is_loose = is_guess or takes_any or _extends_its_like(scope)
        needed = Likeness.SWAPPED if is_loose else Likeness.KIN if scope.has_foreign_part else Likeness.NONE
        return replace(finding, answer="suspect" if grade >= needed else "absent")
    finding = replace(finding, reason="wrong_owner", places=(*places, elsewhere), actual=None)
    if is_sure:
        return finding
    is_near = uses(table, scope, name)
    is_distinctive = len(parts(name)) > 1 or owner.kind == "module" or _is_anothers_method(table, name, scope)
    if is_distinctive and not (is_guess or is_near or takes_any) and table.count_files(name):
        return replace(finding, answer="suspect")
    return Finding("open", "owner_is_open", why=f"{why} But it may have members that the sources do not spell out.")


def uses(table: Table, scope: Scope, name: str) -> bool:
    """Whether the owner's code has the name, other than to call a method of some other object."""
    for owner in (each for each in scope.owners[:20] if table.holds(each, name)):
        text = table.library.read(owner.path)
        for spot in islice(table.index.spots(name, paths=[owner.path]), 50):
            before = table.index.before(spot, 12)
            is_anothers = before.endswith(".") and not _ON_ITSELF.search(before)
            if spot.zone != "comment" and not (is_anothers and text.startswith("(", spot.start + len(name))):
                return True
    return False


def _is_anothers_method(table: Table, name: str, scope: Scope) -> bool:
    """An ordinary word counts where a class is written out in full, and another class has a method of that name."""
    classes = [each for each in scope.owners if each.kind == "class"]
    if not classes or scope.has_foreign_part or any(each.is_open for each in classes):
        return False
    homes = table.named(name, most_files=3)
    return any(each.kind == "function" and each.owner and each.owner.kind == "class" for each in homes)


def _extends_its_like(scope: Scope) -> bool:
    """As `Request(RequestBase)` does, where the base is outside the sources: most of its members are then there."""
    classes = [each for each in scope.owners if each.kind == "class"] if scope.has_foreign_part else []
    known = {each.name for each in classes}
    bases = ((each, name.rpartition(".")[2]) for each in classes for name in each.types)
    return any(
        parts(each.name)[-1] in parts(base)
        for each, base in bases
        if base not in known - {each.name} and parts(each.name)
    )


def _may_be_built_in(scope: Scope) -> bool:
    """Whether the owner may be a list, a string, an error or an emitter, and so have their members too."""
    known = {each.name for each in scope.owners}
    outside = {name.rpartition(".")[2] for each in scope.owners for name in each.types} - known
    return bool(outside - {"Generic", "Protocol", "ABC"}) or not scope.is_closed


def missing_from_code(table: Table, mention: Mention) -> Finding:
    """A name that the code lacks is a slip if the code has one like it."""
    index, name = table.index, mention.text
    grade, places, names = resembling(table, name)
    finding = Finding("absent", "not_in_code", places, sole(grade, names), f"The code has no {name}.")
    if seen := index.outside_code(name):
        why = f"{name} stands only in a comment, a message, a test or a document."
        finding = replace(finding, reason="only_outside_code", places=(*places, seen), why=why)
    if seen and mention.marking == "bare" and style(name) == "Capital" and not mention.is_called:
        return FOREIGN  # a product that the source speaks of too
    if _is_chance(table, mention, grade, names[0] if names else ""):
        return finding
    if names == [name.lower()] and _has_family_prefix(table, name):
        return replace(finding, answer="open", actual=None)  # settings libraries read the environment in either case
    is_same_style = bool(names) and style(names[0]) == style(name)
    if grade is Likeness.RESPELT and (is_same_style or not seen or index.is_small):
        return replace(finding, answer="suspect" if mention.marking == "block" else "wrong", reason="wrong_spelling")
    if seen and not (grade is Likeness.MISTYPED and role_of(seen.path) == "aside" and not mention.is_plain):
        return finding
    if grade is Likeness.MISTYPED and mention.marking != "block" and not mention.is_plain:
        return replace(finding, answer="wrong", reason="resembles_real_name")
    if grade >= Likeness.SWAPPED or _has_family_prefix(table, name):
        return replace(finding, answer="suspect", reason="resembles_real_name")
    return finding


def _is_chance(table: Table, mention: Mention, grade: Likeness, real: str) -> bool:
    """Whether the likeness to a real name is of a kind that unrelated names often have."""
    name, is_bare = mention.text, mention.marking == "bare" and not mention.is_called
    if len(parts(name)) == 1:
        return not (mention.marking == "ticked" and grade is Likeness.MISTYPED and len(name) > 6)
    if is_bare and real and len(parts(real)) == 1:  # "macOS" for `macos`
        return True
    is_brief = mention.marking == "block" or (is_bare and style(name) == "Capital" and len(parts(name)) < 3)
    if real and style(real) != style(name):  # a constant of the draft's beside a variable of the code's, or the like
        return is_brief or not (table.index.is_small or real.isupper() or table.index.as_string(real))
    return is_brief and grade < Likeness.MISTYPED


def _has_family_prefix(table: Table, name: str) -> bool:
    """Whether a constant opens as the source's own do: with its package's name, or as many others."""
    first = name.partition("_")[0]
    if not name.isupper() or f"{first}_" in _COMMON_PREFIXES:
        return False
    family = [word for word in table.index.words_containing(f"{first}_".lower()) if word.startswith(f"{first}_")]
    return len(family) >= 4 or first.lower() in table.folders


@remembered
def resembling(table: Table, name: str) -> _Resemblance:
    """The names in the code that are most like `name`, and where they stand."""
    whole = folded(name)
    stems = {word[:4] for word in parts(name) if len(word) > 2} | {whole[:4], whole[-4:]}
    counts = Counter(word for stem in sorted(stems) for word in table.index.words_containing(stem))
    ranked = sorted(counts, key=lambda word: (-counts[word], abs(len(word) - len(name))))[:_CANDIDATES]
    candidates = [word for word in ranked if style(word) == style(name) or folded(word) == whole]
    for _ in range(4):  # the likest may stand only in comments
        grade, names = nearest(name, candidates)
        if real := {each: spot for each in names[:4] if (spot := table.likely_definition(each))}:
            return grade, tuple(real.values()), list(real)
        candidates = [each for each in candidates if each not in names[:4]]
    return Likeness.NONE, (), []
