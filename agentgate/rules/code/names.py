"""R4 and R6: a name with no owner written before it, judged by what the code defines and by the company it keeps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import FOREIGN, Finding, Place
from agentgate.rules.code.foreign import BUILT_IN, STANDARD_MODULES
from agentgate.rules.code.likeness import Likeness, nearest, parts, style
from agentgate.rules.code.resolver import Resolver
from agentgate.rules.code.scopes import Scope
from agentgate.sources.definitions import Definition, Table

_SORT = r"(?:(?:option|method|field|parameter|argument|attribute|property|function|member|key)s?)"
_OWNER_FIRST = re.compile(
    rf"['’]s|的|(?:class |object |model )?(?:takes|accepts|has|exposes|provides)(?: an?| the)?(?: {_SORT})?|.*\bits|with"
)
_OWNER_LAST = re.compile(rf"(?:{_SORT} (?:of|on|to|in)|,? ?(?:is )?(?:imported |exported )?from|on)(?: the| an?)?")
_FEW_FILES = 40


class Names:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.reading, self.scopes = resolver, resolver.reading, resolver.scopes
        self.table, self.index = resolver.table, resolver.index

    def judge(self, mention: Mention, name: str) -> Finding:
        if mention.marking != "block" and (owned := self.on_named_owner(mention)):
            return owned
        if name in BUILT_IN and not self.table.types(name):
            return FOREIGN
        if mention.is_plain:
            return self._plain(mention)
        if place := self.place_of(name) or self._composed(name):
            return Finding("found", "defined" if isinstance(place, Definition) else "used_in_code", (place,))
        if name in STANDARD_MODULES or (name in self.reading.mentions.bound and mention.kind != "key"):
            return FOREIGN
        return self.absent(mention, name)

    def place_of(self, name: str) -> Place | None:
        """Where the code defines the name or, failing that, uses it."""
        if found := next(self.table.named(name, most_files=2), None):
            return found
        if modules := [path for path in self.table.modules(name) if path in self.index.code_paths]:
            return Definition(name, "module", modules[0])
        return next((spot for spot in self.index.spots(name) if spot.zone in ("code", "string")), None)

    def on_named_owner(self, mention: Mention) -> Finding | None:
        """As in "`Client` takes `timeout`" and "the `send` method of `Client`"."""
        first, last = (mention.peers[0], mention.peers[-1]) if self._is_inline_list(mention) else (mention, mention)
        for other in self.reading.around(mention, 0):
            is_first = other.start < mention.start
            gap = self.reading.gap(other, first if is_first else last)
            if other.kind != "name" or not (_OWNER_FIRST if is_first else _OWNER_LAST).fullmatch(gap):
                continue
            owners = [
                each
                for each in self.resolver.resolve(other).definitions
                if each.kind in ("class", "function", "module")
            ]
            if not owners or (other.is_plain and other.text.islower() and not other.is_called):
                continue
            members, arguments, options = (
                self.scopes.members(owners),
                self.scopes.arguments(owners),
                self.scopes.options(owners),
            )
            held = [*members.members, *arguments.members, *options.members]
            is_closed = arguments.is_closed if owners[0].kind == "function" else members.is_closed
            scope = Scope(members.owners, held, is_closed)
            if found := scope.named(mention.text) or self.resolver.step(members, mention.text):
                return Finding("found", "member_of_owner", tuple(found))
            if mention.kind == "word" or mention.text in BUILT_IN or (mention.text[0].isupper() and "from" not in gap):
                return None
            finding = self.resolver.missing(mention.text, scope, is_guess=gap in ("with", "on"))
            if finding.answer != "absent":
                return replace(finding, answer="suspect") if finding.answer == "wrong" else finding
        return None

    def _is_inline_list(self, mention: Mention) -> bool:
        return bool(mention.peers) and self.reading.sentence(mention.peers[0]) is self.reading.sentence(
            mention.peers[-1]
        )

    def _plain(self, mention: Mention) -> Finding:
        """An ordinary word counts only where the code has it beside what the draft has beside it."""
        name = mention.text
        if name[0].isupper() and (types := self.table.types(name)):
            return Finding("found", "defined", tuple(types))
        if name in self.scopes.packages or self.scopes.module(name):
            return Finding("found", "defined", tuple(self.scopes.module(name))) if self.scopes.module(name) else FOREIGN
        holding = self.index.files_with(name)
        for paths in self._neighbourhoods(mention, holding):
            for path in paths[:4]:
                if found := [each for each in self.table.in_file(path, name) if each.kind not in ("local", "import")]:
                    return Finding("found", "defined", tuple(found))
            if string := next((spot for spot in self.index.spots(name, paths=paths) if spot.string == name), None):
                return Finding("found", "used_in_code", (string,))
        if name in STANDARD_MODULES or name in self.reading.own_names:
            return FOREIGN
        if not any(spot.zone != "comment" for spot in islice(self.index.spots(name), 200)):
            return self.absent(mention, name)
        return Finding("open", "no_owner_named", why="The code has this word, but nothing shows that it is meant here.")

    def _neighbourhoods(self, mention: Mention, holding: list[str]) -> Iterator[list[str]]:
        mine = set(holding)
        for other in [*self.reading.around(mention), *mention.peers[:8]]:
            theirs = self.index.files_with(other.text.rpartition(".")[2]) if other.text != mention.text else []
            if 0 < len(theirs) <= _FEW_FILES and other.kind != "word":
                yield [path for path in theirs if path in mine]
        if len(holding) <= 3 or mention.is_called:
            yield holding

    def _composed(self, name: str) -> Definition | None:
        """A setting whose name is put together at run time, from a prefix or section and a field."""
        pieces = name.lower().split("_")
        for cut in range(1, len(pieces)):
            head, tail = pieces[:cut], "_".join(pieces[cut:])
            paths = [path for path in self.index.files_with(tail) if self._spells(path, head, name.isupper())]
            for each in (each for path in paths[:6] for each in self.table.in_file(path, tail)):
                owners = {word for owner in each.owners() for word in parts(owner.name)}
                if each.kind == "attribute" and (
                    owners & {"settings", "config"} if name.isupper() else owners >= {*head}
                ):
                    return each
        return None

    def _spells(self, path: str, head: list[str], is_variable: bool) -> bool:
        text = self.table.library.read(path)
        if is_variable:
            return set(parts(path)) >= set(head) or f'{"_".join(head).upper()}_"' in text.replace("'", '"')
        return all(word in text for word in head)

    def absent(self, mention: Mention, name: str) -> Finding:
        """A name that the code lacks is a slip if the code has one like it."""
        grade, places, names = resembling(self.table, name)
        why = f"The code has no {name}."
        actual = names[0] if len(names) == 1 and grade >= Likeness.CLOSE else None
        finding = Finding("absent", "not_in_code", places, actual, why)
        if seen := next(self.index.spots(name), None) or next(self.index.spots(name, "aside"), None):
            why = f"{name} stands only in a comment, a message, a test or an example."
            finding = replace(finding, reason="only_outside_code", places=(*places, seen), why=why)
        is_proper_noun = mention.marking == "bare" and style(name) == "Capital" and not mention.is_called
        if is_proper_noun and (seen or next(self.index.spots(name, "prose"), None)):
            return FOREIGN
        if mention.is_plain or (
            is_proper_noun and (len(parts(name)) < 3 and (not names or style(names[0]) != "Capital"))
        ):
            return finding
        if grade is Likeness.RESPELT and (style(names[0]) == style(name) or not seen):
            return replace(
                finding, answer="suspect" if mention.marking == "block" else "wrong", reason="wrong_spelling"
            )
        if not seen and (grade is Likeness.CLOSE or self._has_family_prefix(name)):
            return replace(finding, answer="suspect", reason="resembles_real_name")
        return finding

    def _has_family_prefix(self, name: str) -> bool:
        """Whether a constant opens as many of the code's do, as its environment variables and error codes will."""
        prefix = name.partition("_")[0] + "_"
        if not name.isupper() or prefix in ("DEFAULT_", "MAX_", "MIN_", "API_", "HTTP_", "LOG_"):
            return False
        return sum(word.startswith(prefix) for word in self.index.words_containing(prefix.lower())) >= 4


def resembling(table: Table, name: str) -> tuple[Likeness, tuple[Place, ...], list[str]]:
    """The names in the code that are most like `name`, and where they stand."""
    index, whole = table.index, "".join(parts(name))
    stems = {word[:4] for word in parts(name) if len(word) > 2} | {whole[:4], whole[-4:]}
    lists = sorted((index.words_containing(stem) for stem in stems), key=len)
    needed = 1 if len(parts(name)) < 3 else 2
    counts: dict[str, int] = {}
    for word in (word for each in lists for word in each if abs(len(word) - len(name)) < 12):
        counts[word] = counts.get(word, 0) + 1
    ranked = sorted(
        (word for word in counts if counts[word] >= needed),
        key=lambda word: (-counts[word], abs(len(word) - len(name))),
    )
    candidates = {word for word in ranked[:60] if style(word) == style(name) or "".join(parts(word)) == whole}
    for _ in range(4):
        grade, names = nearest(name, candidates)
        spots = {each: next((s for s in index.spots(each) if s.zone in ("code", "string")), None) for each in names[:4]}
        if real := {each: spot for each, spot in spots.items() if spot}:
            is_worth_a_parse = grade >= Likeness.CLOSE
            places = tuple(
                (is_worth_a_parse and next(table.named(each, most_files=1), None)) or spot
                for each, spot in real.items()
            )
            return grade, places, list(real)
        candidates -= set(spots)
    return Likeness.NONE, (), []
