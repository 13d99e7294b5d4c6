"""What it means that a name is missing from its owner, or from the code as a whole."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from agentgate.codeindex import SymbolTable
from agentgate.codeindex.table import remembered
from agentgate.rules.code.finding import UNKNOWN_OWNER, Lookup, Place
from agentgate.rules.code.foreign import COMMON_MEMBERS
from agentgate.rules.code.likeness import Likeness, folded, is_respelling, nearest, parts, sole, style
from agentgate.rules.code.resolving.scopes import Scope
from agentgate.rules.mentions.mention import Mention

_COMMON_PREFIXES = ("DEFAULT_", "MAX_", "MIN_", "API_", "HTTP_", "LOG_", "ERR_", "SSL_", "AWS_")
_ADDS = re.compile(r"\.\w+ = ")
_CANDIDATES = 80
_Resemblance = tuple[Likeness, tuple[Place, ...], list[str]]


def missing_from(
    table: SymbolTable, name: str, scope: Scope, is_guess: bool = False, takes_any: bool = False
) -> Lookup:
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
    finding = Lookup("wrong", "not_a_member", places, sole(grade, names), why)
    is_sure = scope.is_closed and not is_guess
    elsewhere = table.likely_definition(name)
    if grade is Likeness.RESPELT and (is_sure or not (elsewhere or name[0] != names[0][0])):
        return replace(
            finding,
            reason="wrong_spelling",
            is_exact=is_sure or (is_respelling(name, names[0]) and not table.index.outside_code(name)),
        )
    if elsewhere:
        finding = replace(finding, reason="wrong_owner", places=(*places, elsewhere), actual=None)
    if is_sure and not (elsewhere and _has_in_its_code(table, scope, name)):
        return replace(finding, is_exact=True)
    is_loose = is_guess or takes_any or len(parts(name)) < 2
    if not elsewhere:
        needed = Likeness.SWAPPED if is_loose else Likeness.KIN if scope.has_foreign_part else Likeness.NONE
        return replace(finding, answer="suspect" if grade >= needed else "absent")
    if not (is_loose or table.index.in_code(name, [each.path for each in scope.owners])):
        return replace(finding, answer="suspect")
    return Lookup("open", "owner_is_open", why=f"{why} But it may have members that the sources do not spell out.")


def _has_in_its_code(table: SymbolTable, scope: Scope, name: str) -> bool:
    """As where its own file adds the member later, with `owner.name = ...`."""
    spots = table.index.spots(name, paths={each.path for each in scope.owners[:20]})
    return any(_ADDS.match(table.library.read(spot.path), max(0, spot.start - 1)) for spot in islice(spots, 50))


def _may_be_built_in(scope: Scope) -> bool:
    """Whether the owner may be a list, a string, an error or an emitter, and so have their members too."""
    known = {each.name for each in scope.owners}
    outside = {name.rpartition(".")[2] for each in scope.owners for name in each.types} - known
    return bool(outside - {"Generic", "Protocol", "ABC"}) or not scope.is_closed


def missing_from_code(table: SymbolTable, mention: Mention) -> Lookup:
    """A name that the code lacks is a slip if the code has one like it."""
    index, name = table.index, mention.text
    grade, places, names = resembling(table, name)
    finding = Lookup("absent", "not_in_code", places, sole(grade, names), f"The code has no {name}.")
    if seen := index.outside_code(name):
        why = f"{name} stands only in a comment, a message, a test or a document."
        return replace(finding, reason="only_outside_code", places=(*places, seen), why=why)
    if _is_chance(mention, names[0] if names else "") or (names == [name.lower()] and _has_family_prefix(table, name)):
        return finding  # settings libraries read the environment in either case
    if grade is Likeness.RESPELT:
        is_code = mention.marking == "ticked" or (mention.marking == "bare" and style(name) != "Capital")
        is_exact = is_code and len(names) == 1 and is_respelling(name, names[0])
        return replace(finding, answer="wrong" if is_exact else "suspect", reason="wrong_spelling", is_exact=is_exact)
    is_alike = grade >= Likeness.SWAPPED or _has_family_prefix(table, name)
    if grade >= Likeness.MISTYPED or (is_alike and mention.marking != "block"):
        return replace(finding, answer="suspect", reason="resembles_real_name")
    return finding


def _is_chance(mention: Mention, real: str) -> bool:
    """Whether the likeness to a real name is of a kind that unrelated names and products often have."""
    name, is_bare = mention.text, mention.marking == "bare" and not mention.is_called
    if len(parts(name)) == 1 or (
        is_bare and (len(parts(real)) == 1 or (style(name) == "Capital" and len(parts(name)) < 3))
    ):
        return True
    return bool(real) and (style(real) != style(name) or (name.isupper() and name.endswith(f"_{real}")))


def _has_family_prefix(table: SymbolTable, name: str) -> bool:
    """Whether a constant opens as the source's own do: with its package's name, or as many others."""
    first = name.partition("_")[0]
    if not name.isupper() or f"{first}_" in _COMMON_PREFIXES:
        return False
    family = [word for word in table.index.words_containing(f"{first}_".lower()) if word.startswith(f"{first}_")]
    return len(family) >= 4 or first.lower() in table.folders


@remembered
def resembling(table: SymbolTable, name: str) -> _Resemblance:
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
