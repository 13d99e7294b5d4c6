"""R1: an enum or status value is a member of its enum, in the enum's own case."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from agentgate.codeindex import Definition, SymbolTable, memoized
from agentgate.rules.lookup import Lookup
from agentgate.rules.mentions import Mention
from agentgate.rules.mentions.draft import MANIFESTS
from agentgate.rules.names.resolver import Resolver
from agentgate.rules.names.unqualified import ListOwners
from agentgate.rules.scopes import Scope, has_values, spellings
from agentgate.rules.similarity import Similarity, is_respelling, nearest, parts, style
from agentgate.sources.library import Library
from agentgate.text.words import FILLER

_TAKES_VALUE = re.compile(
    r"(?:(?:field|option|value|enum|parameter|argument|property)s? ?)?"
    r"(?:[:=|(]|==|of|to|becomes|equals|(?:is |be )?set to|(?:can|may|must|will|should) be"
    r"|is|are|takes|accepts|values are"
    r"|(?:的取?值)?(?:为|是|可以是|包括|支持)|设为|设置为|变为)?(?: ?(?:either|one of))?:?"
)
_NOT_VALUES = ("true", "false", "none", "null", "undefined")
_OPENING = re.compile(r"\n(?:class (\w+)\([\w., ]*Enum\)|(\w+)[\w :]{0,12}= Literal\[|(?:\w+ ){0,3}enum (\w+))")


class EnumChecker:
    def __init__(self, resolver: Resolver, list_owners: ListOwners) -> None:
        self.resolver, self.draft, self.scopes = resolver, resolver.draft, resolver.scopes
        self.table, self.index, self.list_owners = resolver.table, resolver.index, list_owners
        self.enums = self.table.library.derived(EnumIndex)

    def look_up(self, mention: Mention) -> Lookup | None:
        """None where nothing ties the mention to an enum."""
        if mention.is_called or mention.text.lower() in _NOT_VALUES:
            return None
        scopes = [(scope, is_linked) for scope, is_linked in self._scopes(mention) if scope.members]
        for linked_only in (True, False):
            meant = [(scope, is_linked) for scope, is_linked in scopes if is_linked or not linked_only]
            member = next(filter(None, (spellings(scope.members).get(mention.text) for scope, _ in meant)), None)
            if member and (linked_only or mention.kind != "word" or mention.text.isupper()):
                return Lookup("found", "member_of_enum", (member,), category="R1")
            doubts = [each for pair in meant if not member and (each := self._missing(mention, *pair))]
            best = min(doubts, key=lambda each: (each.answer == "open", not each.actual), default=None)
            if best and (best.answer != "open" or not linked_only):
                return best
        return None

    def _missing(self, mention: Mention, scope: Scope, is_linked: bool) -> Lookup | None:
        if mention.kind == "name" and self.table.types(mention.text):  # as in `status: Status`
            return None
        result, grade = _not_among(mention.text, scope)
        is_typo = grade >= Similarity.MISTYPED
        exact = [each for each in mention.peers[:60] if each.text in spellings(scope.members)]
        is_linked |= len(exact) > 2 and 2 * len(exact) > len(mention.peers)
        if mention.kind == "word":
            return result if is_linked and self._is_meant_as_value(mention, scope, grade, exact) else None
        is_respelt = is_respelling(mention.text, result.actual or "") and not self.index.in_code(mention.text)
        is_given = is_linked and not self.draft.text.endswith("` `", 0, mention.start)  # not just side by side
        is_given &= mention.marking != "quoted" or is_typo or not mention.is_plain  # or it may be any word in quotes
        is_given &= ".d." not in scope.owners[0].path or not self.index.as_string(mention.text)  # declarations can lag
        result = replace(result, is_exact=((is_given and scope.is_closed) or is_respelt) and mention.marking != "bare")
        if is_linked and is_typo:
            return replace(result, answer="wrong")
        # A name that the code has elsewhere may be no value at all, unless it stands among values.
        is_value = mention.is_plain or mention.kind == "literal" or len(exact) > 1
        if is_linked and scope.is_closed and (is_value or not self.index.in_code(mention.text)):
            return result
        if grade >= Similarity.SWAPPED and mention.marking == "ticked" and not self.index.in_code(mention.text):
            return result
        return replace(result, answer="open", actual=None) if is_linked else None

    def _is_meant_as_value(self, mention: Mention, scope: Scope, grade: Similarity, exact: list[Mention]) -> bool:
        """A bare word takes the case of its sentence, so `failed` is no typo for `FAILED`, unless others are exact."""
        if len(exact) < 2 or not self.draft.is_whole_item(mention):
            return False
        is_like_others = style(mention.text) == style(exact[0].text) and len(exact) >= 0.6 * len(mention.peers)
        is_like_others &= len(exact) > 2 or all(map(self.draft.is_whole_item, exact[1:]))
        return grade >= Similarity.MISTYPED or (scope.is_closed and is_like_others)

    def _scopes(self, mention: Mention) -> Iterator[tuple[Scope, bool]]:
        """The enums that may be meant, and whether the draft ties the mention to each or only has them near."""
        if mention.parent:
            yield self._of(mention.parent), True
        if mention.parent or mention.marking == "block":
            return
        first = self.draft.inline_list(mention)[0]
        for other in self.draft.around(mention):
            if other.kind == "name" and other not in mention.peers:
                is_linked = other.start < first.start and bool(_TAKES_VALUE.fullmatch(self.draft.gap(other, first)))
                if is_linked or (not other.is_plain and (mention.kind != "word" or mention.text.isupper())):
                    scope = self._of(other)
                    yield scope, is_linked or self._is_among_values(mention, scope)
        if (owner := self.list_owners.of(mention)) and owner.is_enum:
            yield owner.scope, True
        for scope in self._named_in_words(self.draft.outline.index_at(mention.start)):
            yield scope, self._is_beside_noun(mention, first, scope) or self._is_among_values(mention, scope)
        if mention.kind != "word":
            yield from ((self.scopes.values([each]), False) for each in self.enums.of_small_source[:100])

    def is_given_as_value(self, mention: Mention) -> bool:
        """Whether the draft says that some name has this value."""
        first = self.draft.inline_list(mention)[0]
        earlier = (each for each in self.draft.around(mention, 0) if each.kind == "name" and each.start < first.start)
        gaps = (self.draft.gap(each, first) for each in earlier if each not in mention.peers)
        loose = ("", "(", "|", "of", "takes", "accepts", *(() if mention.marking == "quoted" else (":", "to")))
        return any(gap not in loose and _TAKES_VALUE.fullmatch(gap) for gap in gaps)

    def _is_among_values(self, mention: Mention, scope: Scope) -> bool:
        """Whether the rest of the sentence's marked words, two at least, are values of the enum."""
        near = self.draft.around(mention, 0)
        alike = [each for each in near if each.kind in ("name", "literal") and each.marking == mention.marking]
        values = [each for each in alike if each.text in spellings(scope.members)]
        is_value_like = mention.is_plain and mention.kind != "word" and len(values) > 1
        return is_value_like and style(mention.text) == style(values[0].text) and len(values) >= len(alike) - 1

    def _is_beside_noun(self, mention: Mention, first: Mention, scope: Scope) -> bool:
        """As in "the status is `x`" and "the `x` status", unless the code defines an `x` for that to mean."""
        noun, text = parts(scope.owners[0].name)[-1], self.draft.text
        before = text[max(0, first.start - 30) : first.start].rstrip("`\"“'* ").lower().rpartition(noun)
        after = text[mention.end : mention.end + 20].lstrip("`\"”'* ").lower()
        between = re.sub(r"^e?s\b(?=.)", "", before[2]).strip()
        is_before_noun = after.startswith(noun) and mention.kind != "word" and not any(self.table.named(mention.text))
        return is_before_noun or bool(before[1] and _TAKES_VALUE.fullmatch(between))

    @memoized
    def _of(self, owner: Mention) -> Scope:
        resolved = found = self.resolver.resolve(owner).definitions
        if owner.is_called:  # its first argument, in each overload
            found = [each[0] for each in self.scopes.signatures(found) if each]
        elif not found and owner.marking != "block":
            name = owner.text.rpartition(".")[2]
            found = list(self.table.named(name, most_files=4)) if self.table.count_files(name) < 60 else []
        scope = self.scopes.values(found)
        # An ordinary name, such as `type`, may be another's than the few that were read.
        scope.is_dynamic |= owner.is_plain and not resolved and self.table.count_files(owner.text) > 4
        return scope

    @memoized
    def _named_in_words(self, sentence_index: int) -> list[Scope]:
        sentence = self.draft.outline.sentences[sentence_index]
        heading = sentence.block.headings[-1] if sentence.block.headings else ""
        said = {word for word in parts(f"{sentence.text[:600]} {heading[:200]}") if len(word) > 2}
        return [scope for each in self.enums.called(said) if (scope := self.scopes.values([each])).members]


def _not_among(text: str, scope: Scope) -> tuple[Lookup, Similarity]:
    allowed = spellings(scope.members)
    grade, names = nearest(text, allowed)
    members = list(dict.fromkeys(allowed[name] for name in names))
    actual = names[0] if len(members) == 1 and grade >= Similarity.RESIZED else None
    if actual and style(actual) != style(text) and isinstance(members[0].value, str):
        actual = members[0].value
    listed = list(dict.fromkeys(each.value if isinstance(each.value, str) else each.name for each in scope.members))
    why = f"{scope.owners[0].full_name} allows {', '.join(listed[:12])}{', …' if len(listed) > 12 else ''}."
    reason = "wrong_spelling" if grade is Similarity.RESPELT else "not_in_enum"
    return Lookup("suspect", reason, tuple(members or scope.members[:3]), actual, why, "R1"), grade


class EnumIndex:
    def __init__(self, library: Library) -> None:
        self.table = library.derived(SymbolTable)
        self._by_last_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, path in dict.fromkeys(self._names()):
            if words := _words(name):
                self._by_last_word[words[-1]].append((name, path))

    def _names(self) -> Iterator[tuple[str, str]]:
        """A large source is not parsed for them: its text shows where they begin."""
        index = self.table.index
        if index.is_small:
            yield from ((each.name, each.path) for each in self.of_small_source if each.kind != "parameter")
            return
        for path in index.files_with_any("enum", "Enum", "AutoEnum", "Literal"):
            yield from ((name, path) for name in index.library.scan(path, _openings))

    @cached_property
    def of_small_source(self) -> list[Definition]:
        """All of them, where they are so few that any may be meant. A manifest's lists are not the program's."""
        everything = self.table.everything() if self.table.index.is_small else ()
        return [each for each in everything if has_values(each) and not each.path.endswith(MANIFESTS)]

    def called(self, said: set[str]) -> list[Definition]:
        """The enums whose whole name is among the words said; in a small source, those whose last word is."""
        said = said | {word.removesuffix(ending) for word in said for ending in ("s", "es")}
        named = [each for word in sorted(said) for each in self._by_last_word.get(word, ())]
        whole = [(name, path) for name, path in named if said.issuperset(_words(name))]
        most = max((len(_words(name)) for name, _ in whole), default=0)
        longest = [each for each in whole if len(_words(each[0])) == most]
        chosen = longest or (named if self.table.index.is_small else [])
        return [each for name, path in chosen[:6] for each in self.table.in_file(path, name)]


def _openings(text: str) -> list[str]:
    return [match[match.lastindex or 0] for match in _OPENING.finditer(text)]


def _words(name: str) -> list[str]:
    return [word for word in parts(name) if word != "enum" and word not in FILLER]
