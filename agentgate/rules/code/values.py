"""R1: an enum or status value is a member of its enum, in the enum's own case."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import Finding
from agentgate.rules.code.likeness import Likeness, nearest, parts, style
from agentgate.rules.code.resolver import Resolver
from agentgate.rules.code.scopes import Scope
from agentgate.sources.definitions import Definition

_TAKES_VALUE = re.compile(
    r"(?:(?:field|option|value|enum) )?(?:[:=|(]|==|is|of|to|becomes|(?:is |be )?set to|(?:can|may|must|will|should) be"
    r"|equals|为|是|设为|设置为|变为|(?:is|are|has|takes|accepts|values are|is one of|one of):?)?(?: either)?"
)
_GENERAL_WORDS = ("enum", "kind", "code", "values", "literal")
_NOT_VALUES = ("true", "false", "none", "null", "undefined")


def spellings(members: list[Definition]) -> dict[str, Definition]:
    """A member is written by its name or by its value."""
    return {text: each for each in reversed(members) for text in (each.name, each.value) if isinstance(text, str)}


class Values:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.reading, self.scopes = resolver, resolver.reading, resolver.scopes
        self.table, self.index = resolver.table, resolver.index
        self._by_peers: dict[int, Scope | None] = {}
        self._by_words: dict[int, list[Scope]] = {}

    def judge(self, mention: Mention) -> Finding | None:
        """None where nothing ties the mention to an enum."""
        if mention.is_called or mention.text.lower() in _NOT_VALUES:
            return None
        best = None
        for scope, is_tied in self._scopes(mention):
            if member := spellings(scope.members).get(mention.text):
                return Finding("found", "member_of_enum", (member,), category="R1")
            finding = self._missing(mention, scope, is_tied)
            if finding and (best is None or (finding.actual and not best.actual)):
                best = finding
        return best

    def _missing(self, mention: Mention, scope: Scope, is_tied: bool) -> Finding | None:
        allowed = spellings(scope.members)
        grade, names = nearest(mention.text, allowed)
        members = list(dict.fromkeys(allowed[name] for name in names))
        actual = names[0] if len(members) == 1 and grade >= Likeness.CLOSE else None
        if actual and style(actual) != style(mention.text) and isinstance(members[0].value, str):
            actual = members[0].value
        listed = ", ".join(
            dict.fromkeys(each.value if isinstance(each.value, str) else each.name for each in scope.members[:12])
        )
        why = f"{scope.owners[0].full_name} allows {listed}{', …' if len(scope.members) > 12 else ''}."
        reason = "wrong_spelling" if grade is Likeness.RESPELT else "not_in_enum"
        finding = Finding("suspect", reason, tuple(members or scope.members[:3]), actual, why, "R1")
        if mention.kind == "word" and not mention.text.isupper():
            return finding if is_tied and self._is_meant_as_value(mention, scope, grade) else None
        if is_tied and (grade >= Likeness.CLOSE or scope.is_closed):
            return replace(finding, answer="wrong") if grade >= Likeness.CLOSE or mention.parent else finding
        if grade >= Likeness.CLOSE and not self._is_in_code(mention.text):
            return finding
        return replace(finding, answer="open", actual=None) if is_tied else None

    def _is_meant_as_value(self, mention: Mention, scope: Scope, grade: Likeness) -> bool:
        """A bare word takes the case of its sentence, so `failed` is no slip for `FAILED`, unless others are exact."""
        exact = [each for each in mention.peers if each.text in spellings(scope.members)]
        if len(exact) > 1:
            is_inner = (
                mention not in (mention.peers[0], mention.peers[-1])
                or self.reading.sentence(mention).block.kind == "row"
            )
            return grade >= Likeness.CLOSE or (scope.is_closed and (is_inner or mention is mention.peers[-1]))
        return grade is Likeness.RESPELT and style(mention.text) == "Capital" and not mention.peers

    def _is_in_code(self, text: str) -> bool:
        return any(spot.string == text or spot.zone == "code" for spot in self.index.spots(text))

    def _scopes(self, mention: Mention) -> Iterator[tuple[Scope, bool]]:
        """The enums that may be meant, and whether the draft ties the mention to each or only has them near."""
        if mention.parent:
            yield from ((scope, True) for scope in self._of(mention.parent))
            return
        if mention.marking == "block":
            return
        if scope := self._of_peers(mention):
            yield scope, True
        first = (
            mention.peers[0]
            if mention.peers and self.reading.sentence(mention.peers[0]) is self.reading.sentence(mention)
            else mention
        )
        for other in self.reading.around(mention):
            if other.kind == "name" and other not in mention.peers:
                is_tied = (
                    other.start < first.start and _TAKES_VALUE.fullmatch(self.reading.gap(other, first)) is not None
                )
                if is_tied or not other.is_plain:
                    yield from ((scope, is_tied) for scope in self._of(other))
        for scope in self._named_in_words(mention):
            noun = parts(scope.owners[0].name)[-1]
            before = (
                self.reading.text[max(0, first.start - 30) : first.start].rstrip("`\"“'* ").lower().rpartition(noun)
            )
            after = self.reading.text[mention.end : mention.end + 20].lstrip("`\"”'* ").lower()
            yield scope, bool(before[1] and _TAKES_VALUE.fullmatch(before[2].strip())) or after.startswith(noun)

    def _of(self, owner: Mention) -> Iterator[Scope]:
        found = self.resolver.resolve(owner).definitions
        if owner.is_called and owner.kind == "name":  # the first argument, of each overload
            callables = self.scopes.callables(found, Scope())
            found = [first for each in callables for first in [m for m in each.members if m.kind == "parameter"][:1]]
        elif not found and not (owner.parent and owner.marking == "block" and owner.is_plain):
            named = self.table.named(owner.text.rpartition(".")[2], most_files=4)
            found = [each for each in named if each.types or each.members]
            found = [each for each in found if self.scopes.values([each]).members]
        scope = self.scopes.values(found)
        if scope.members:
            yield scope

    def _of_peers(self, mention: Mention) -> Scope | None:
        """The enum that holds most of the mention's list."""
        if len(mention.peers) < 3:
            return None
        if id(mention.peers) not in self._by_peers:
            texts = {each.text for each in mention.peers}
            files = Counter(path for text in texts for path in self.index.files_with(text))
            paths = sorted(
                (p for p in files if files[p] > 1), key=lambda path: (-files[path], self.table.library.size(path))
            )
            holders = [each for path in paths[:4] for each in self.table.file(path).walk() if _has_values(each)]
            hits = {each: len(texts & spellings(each.members).keys()) for each in holders}
            most = max(hits.values(), default=0)
            best = [each for each in holders if hits[each] == most]
            self._by_peers[id(mention.peers)] = (
                self.scopes.values(best) if most > 1 and 2 * most >= len(texts) else None
            )
        return self._by_peers[id(mention.peers)]

    def _named_in_words(self, mention: Mention) -> list[Scope]:
        """The enums whose name the sentence spells out, as "the order's status" does `OrderStatus`."""
        sentence = self.reading.sentence(mention)
        if sentence.start not in self._by_words:
            heading = sentence.block.headings[-1] if sentence.block.headings else ""
            said = {word for word in parts(f"{sentence.text[:600]} {heading}") if len(word) > 2}
            self._by_words[sentence.start] = [
                scope
                for definition in self.scopes.enums_called(said)
                if (scope := self.scopes.values([definition])).members
            ]
        return self._by_words[sentence.start]


def _has_values(definition: Definition) -> bool:
    return any(each.kind == "member" for each in definition.members)
