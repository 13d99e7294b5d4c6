"""R4: a name with no owner written before it, checked against the rest of its list and the code as a whole."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import nsmallest

from agentgate.codeindex import Definition, Kind, Occurrence, SymbolTable, memoized
from agentgate.rules.lookup import BUILT_IN, NO_CLAIM, STANDARD_MODULES, Lookup, Place
from agentgate.rules.mentions import Mention
from agentgate.rules.names.resolver import Resolver
from agentgate.rules.scopes import Scope, Scopes, has_values, spellings
from agentgate.rules.similarity import Similarity, folded, is_respelling, nearest, parts, replacement, style

_LOCAL: tuple[Kind, ...] = ("local",)
_VENDORED = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?/|third_party/|static/.*\.[cm]?js$)|[.-](?:min|bundle|umd)\.js$")
_SHORT_STRING = re.compile(r"""["']([A-Za-z][\w.:-]{1,60})(?=["'])""")
_LEAD = re.compile(r"(?:\b(?P<function>\w+)\(|[,\[(|=:])\s*$")
_RENAMES = re.compile(r"rename_all|alias_generator|Naming(?:Strateg|Policy)|^\S+\.proto")  # of serialisers
_FEW_FILES = 40
_NO_OWNER = Lookup("open", "no_owner_named", why="The code has this word, but nothing shows that it is meant here.")
_COMMON_PREFIXES = ("DEFAULT_", "MAX_", "MIN_", "API_", "HTTP_", "LOG_", "ERR_", "SSL_", "AWS_")
_CANDIDATES = 80


class UnqualifiedNames:
    def __init__(self, resolver: Resolver) -> None:
        self.draft, self.imports, self.list_owners = resolver.draft, resolver.imports, ListOwners(resolver.scopes)
        self.table, self.index = resolver.table, resolver.index

    def look_up(self, mention: Mention) -> Lookup:
        """By its list, else by the code as a whole."""
        listed = self.in_list(mention)
        if listed and listed.answer == "found":
            return listed
        if mention.text in BUILT_IN and not self.table.types(mention.text):
            return NO_CLAIM
        alone = self.by_itself(mention)
        return alone if alone.answer in ("wrong", "suspect") else listed or alone

    def in_list(self, mention: Mention) -> Lookup | None:
        owner, name = self.list_owners.of(mention), mention.text
        if owner is None or name in BUILT_IN:
            return None
        if place := owner.places.get(name):
            return Lookup("found", "beside_its_peers", (place,))
        grade, names = nearest(name, owner.places)
        if grade is Similarity.RESPELT and mention.marking == "bare" and style(name) == "Capital" != style(names[0]):
            return None  # a product, as prose writes it, among the names of packages
        places = tuple(owner.places[each] for each in names[:3]) or (owner.holder,)
        why = f"{owner.holder.full_name or owner.holder.path} has the others of this list, but no {name}."
        result = Lookup("suspect", "not_beside_its_peers", places, replacement(grade, names), why)
        undecided = replace(result, answer="open", actual=None)
        is_typo = grade >= Similarity.MISTYPED and (owner.is_strong or not mention.is_plain)
        if not self.index.in_code(name):
            is_invented = (owner.is_strong or not mention.is_plain) and not self.index.outside_code(name)
            return result if is_typo or is_invented else undecided
        first_held = next(each.text for each in mention.peers if each.text in owner.places)
        if style(name) != style(first_held) and grade is not Similarity.RESPELT:
            return None
        if is_typo and owner.is_strong and not self.index.in_code(name, [owner.holder.path]):
            return result
        return undecided if mention.is_plain or (owner.hits > 2 and owner.holder.kind != "module") else None

    def by_itself(self, mention: Mention) -> Lookup:
        name = mention.text
        if mention.is_plain:
            return self._plain(mention)
        if place := self._place_of(name) or composed(self.table, name):
            if _VENDORED.search(place.path) and not all(map(_VENDORED.search, self.index.paths["code"])):
                return Lookup("open", "only_vendored", why="It stands in vendored or static files.")
            if self._is_only_local(name, place):
                return Lookup("open", "only_local", why="The code has it only as a variable inside a function.")
            return Lookup("found", "defined" if isinstance(place, Definition) else "used_in_code", (place,))
        if name in STANDARD_MODULES or name in BUILT_IN or (name in self.draft.own_names and mention.kind == "name"):
            return NO_CLAIM
        return missing_from_code(self.table, mention)

    def _place_of(self, name: str) -> Place | None:
        """Where the code defines the name or, failing that, uses it."""
        if found := next(self.table.named(name, most_files=2), None):
            return found
        if modules := [path for path in self.table.modules(name) if path in self.index.paths["code"]]:
            return Definition(name, "module", modules[0])
        return self.index.in_code(name)

    def _is_only_local(self, name: str, place: Place) -> bool:
        """A variable inside a function, or a parameter of a private one."""
        if isinstance(place, Definition):
            is_local = _is_private_parameter(place) and self.table.count_files(name) <= 2
            is_local = is_local and all(map(_is_private_parameter, self.table.named(name)))
        else:
            is_bound = self.index.before(place, 5).endswith(("for ", " as ")) and name.islower()
            is_local = is_bound or any(self.table.named(name, _LOCAL, most_files=2))
        return is_local and not (self.index.in_code(f".{name}") or self.index.as_string(name))

    def _plain(self, mention: Mention) -> Lookup:
        """An ordinary word counts only where the code has it beside what the draft has beside it."""
        name = mention.text
        if defined := (name[0].isupper() and self.table.types(name)) or self.imports.module(name):
            return Lookup("found", "defined", tuple(defined))
        for paths in self._neighbourhoods(mention):
            for path in [path for path in paths if self.table.may_define(path, name)][:3]:
                if found := [each for each in self.table.in_file(path, name) if each.kind not in ("local", "import")]:
                    return Lookup("found", "defined", tuple(found))
            if string := self.index.as_string(name, paths):
                return Lookup("found", "used_in_code", (string,))
        if name in STANDARD_MODULES or name in self.draft.own_names:
            return NO_CLAIM
        if self.index.in_code(name):
            return _NO_OWNER
        return missing_from_code(self.table, mention)

    def _neighbourhoods(self, mention: Mention) -> Iterator[list[str]]:
        holding = self.index.files_with(mention.text)
        mine = set(holding)
        for other in [*self.draft.around(mention, 1), *mention.peers[:8]]:
            theirs = self.index.files_with(other.text.rpartition(".")[2]) if other.text != mention.text else []
            if 0 < len(theirs) <= _FEW_FILES and other.kind != "word":
                yield sorted((path for path in theirs if path in mine), key=self.table.library.size)
        if (len(holding) <= 3 and not mention.peers) or mention.is_called:
            yield holding


def _is_private_parameter(each: Definition) -> bool:
    function = each.owner.name if each.kind == "parameter" and each.owner else ""
    return function.startswith("_") and not function.endswith("__")


def missing_from_code(table: SymbolTable, mention: Mention) -> Lookup:
    """A name that the code lacks is a typo if the code has one like it."""
    index, name = table.index, mention.text
    grade, places, names = resembling(table, name)
    result = Lookup("absent", "not_in_code", places, replacement(grade, names), f"The code has no {name}.")
    if seen := index.outside_code(name):
        why = f"{name} stands only in a comment, a message, a test or a document."
        return replace(result, reason="only_outside_code", places=(*places, seen), why=why)
    is_setting = names == [name.lower()] and _has_family_prefix(table, name)  # read from the environment in either case
    if is_setting or _is_coincidence(mention, names[0] if names else ""):
        return result
    if grade is Similarity.RESPELT:
        is_code = mention.marking == "ticked" or (mention.marking == "bare" and style(name) != "Capital")
        is_exact = is_code and len(names) == 1 and is_respelling(name, names[0])
        if is_exact and ("_" in name) != ("_" in names[0]):
            is_exact = not any(_RENAMES.search(each.path + table.library.read(each.path)) for each in places)
        return replace(result, answer="wrong" if is_exact else "suspect", reason="wrong_spelling", is_exact=is_exact)
    is_alike = grade >= Similarity.SWAPPED or _has_family_prefix(table, name)
    if grade >= Similarity.MISTYPED or (is_alike and mention.marking != "block"):
        return replace(result, answer="suspect", reason="resembles_real_name")
    return result


def _has_family_prefix(table: SymbolTable, name: str) -> bool:
    """Whether a constant opens as the source's own do: with its package's name, or as many others."""
    first = name.partition("_")[0]
    if not name.isupper() or f"{first}_" in _COMMON_PREFIXES:
        return False
    family = [word for word in table.index.words_containing(f"{first}_".lower()) if word.startswith(f"{first}_")]
    return len(family) >= 4 or first.lower() in table.folders


def _is_coincidence(mention: Mention, real: str) -> bool:
    """Whether the similarity to a real name is of a kind that unrelated names and products often have."""
    name, is_bare = mention.text, mention.marking == "bare" and not mention.is_called
    is_like_prose = len(parts(real)) == 1 or (style(name) == "Capital" and len(parts(name)) < 3)
    if len(parts(name)) == 1 or (is_bare and is_like_prose):
        return True
    return bool(real) and (style(real) != style(name) or (name.isupper() and name.endswith(f"_{real}")))


@memoized
def resembling(table: SymbolTable, name: str) -> tuple[Similarity, tuple[Place, ...], list[str]]:
    """The names in the code that are most like `name`, and where they stand."""
    whole = folded(name)
    stems = {word[:4] for word in parts(name) if len(word) > 2} | {whole[:4], whole[-4:]}
    counts = Counter(word for stem in sorted(stems) for word in table.index.words_containing(stem))
    ranked = sorted(counts, key=lambda word: (-counts[word], abs(len(word) - len(name))))[:_CANDIDATES]
    candidates = [word for word in ranked if style(word) == style(name) or folded(word) == whole]
    for _ in range(4):  # the most similar may stand only in comments
        grade, names = nearest(name, candidates)
        if real := {each: hit for each in names[:4] if (hit := table.likely_definition(each))}:
            return grade, tuple(real.values()), list(real)
        candidates = [each for each in candidates if each not in names[:4]]
    return Similarity.NONE, (), []


@memoized
def composed(table: SymbolTable, name: str) -> Place | None:
    """A setting whose name is put together at run time, from a prefix or section and a field."""
    pieces = name.lower().split("_")
    settings = [path for path in table.index.files_with(name.lower()) if "settings" in path]
    if name.isupper() and (alias := table.index.as_string(name.lower(), settings)):
        return alias  # settings libraries read the environment in either case
    for cut in range(1, min(len(pieces), 8)):
        head, tail = pieces[:cut], "_".join(pieces[cut:])
        paths = [path for path in table.index.files_with(tail) if _spells(table, path, head, name.isupper())]
        paths = [path for path in paths if table.may_define(path, tail)]
        for each in (each for path in paths[:4] for each in table.in_file(path, tail)):
            owners = {word for owner in each.owners() for word in parts(owner.name)}
            is_in_section = each.owner and each.owner.name == "_".join(head)
            if each.kind == "attribute" and (owners & {"settings", "config"} if name.isupper() else is_in_section):
                return each
    return None


def _spells(table: SymbolTable, path: str, head: list[str], is_variable: bool) -> bool:
    joined = "_".join(head)
    if is_variable:
        is_settings = ("settings" in path or "config" in path) and set(parts(path)) >= set(head)
        return is_settings or table.index.as_string(f"{joined.upper()}_", [path]) is not None
    text = table.library.read(path)
    return f"{joined}=" in text or f"{joined} =" in text or f"{joined}:" in text


@dataclass(frozen=True)
class ListOwner:
    holder: Definition
    scope: Scope
    places: dict[str, Place]
    """All that the holder has, by spelling."""
    hits: int
    size: int

    @property
    def is_enum(self) -> bool:
        return has_values(self.holder)

    @property
    def is_strong(self) -> bool:
        """The holder has nearly the whole list."""
        return self.hits >= 3 and self.hits >= 0.7 * self.size


class ListOwners:
    """Finds the owner that the items of a list or a column share. It tells where an odd one should have been."""

    def __init__(self, scopes: Scopes) -> None:
        self.scopes, self.table, self.index = scopes, scopes.table, scopes.table.index

    def of(self, mention: Mention) -> ListOwner | None:
        """The class, function, enum, object or file that holds at least two, and half, of the mention's peers."""
        return self._find(frozenset(each.text for each in mention.peers[:60])) if len(mention.peers) > 2 else None

    @memoized
    def _find(self, texts: frozenset[str]) -> ListOwner | None:
        files = Counter(path for text in sorted(texts) for path in self.index.files_with(text))
        needed = max(2, len(texts) / 2)
        shared = sorted((path for path in files if files[path] >= needed), key=lambda path: -files[path])[:40]
        declaring = {path: sum(self.table.may_define(path, text) for text in texts) for path in shared}
        paths = nsmallest(3, shared, key=lambda path: (-declaring[path], -files[path], self.table.library.size(path)))
        holders = [each for path in paths for each in (self.table.file(path), *self.table.file(path).walk())]
        close = [each for each in holders if len(texts & spellings(_held(each)).keys()) >= 2]
        list_owners = [self._definition(each, texts) for each in close[:30]]
        list_owners += [self._strings(path, texts) for path in paths]
        best = max(list_owners, key=lambda each: (each.hits, each.is_enum, each.holder.kind != "module"), default=None)
        if best is None or best.hits < needed:
            return None
        rivals = [each for each in list_owners if each.hits == best.hits and each.is_enum == best.is_enum]
        is_ambiguous = any(texts & each.places.keys() != texts & best.places.keys() for each in rivals)
        return None if is_ambiguous and best.is_enum else best

    def _definition(self, holder: Definition, texts: frozenset[str]) -> ListOwner:
        scope = self.scopes.values([holder]) if has_values(holder) else self.scopes.members([holder])
        places: dict[str, Place] = dict(spellings(_held(holder) + (scope.members if holder.kind != "function" else [])))
        return ListOwner(holder, scope, places, len(texts & places.keys()), len(texts))

    def _strings(self, path: str, texts: frozenset[str]) -> ListOwner:
        """Events and states are often just strings of one file: those that it uses as it does most of the list."""
        hits = [hit for hit in self.index.matches(_SHORT_STRING, [path]) if hit.string]
        listed = {(hit.text, self._use(hit)) for hit in hits if hit.text in texts}
        uses = Counter(use for _, use in listed)
        places: dict[str, Place] = {hit.text: hit for hit in hits if uses[self._use(hit)] > 1}
        return ListOwner(Definition(path, "module", path), Scope(), places, len(texts & places.keys()), len(texts))

    def _use(self, string: Occurrence) -> str:
        """What leads up to a string: the function that it is given to, or else whether it is an item or a value."""
        lead = _LEAD.search(self.index.before(string, 40)[:-1])
        return (lead["function"] or ("item" if lead[0][0] in ",[(|" else "value")) if lead else ""


def _held(holder: Definition) -> list[Definition]:
    return [each for each in holder.members if each.kind not in ("local", "import")]
