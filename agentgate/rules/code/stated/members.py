"""R1: an enum or status value is a member of its enum, in the enum's own case."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agentgate.rules.code.finding import Lookup
from agentgate.rules.code.likeness import Likeness, is_respelling, nearest, parts, style
from agentgate.rules.code.names import Names
from agentgate.rules.code.resolving.resolver import Resolver
from agentgate.rules.code.resolving.scopes import Scope
from agentgate.rules.code.stated.enums import Enums, spellings
from agentgate.rules.mentions.mention import Mention

_TAKES_VALUE = re.compile(
    r"(?:(?:field|option|value|enum|parameter|argument|property)s? ?)?"
    r"(?:[:=|(]|==|of|to|becomes|equals|(?:is |be )?set to|(?:can|may|must|will|should) be"
    r"|is|are|takes|accepts|values are"
    r"|(?:的取?值)?(?:为|是|可以是|包括|支持)|设为|设置为|变为)?(?: ?(?:either|one of))?:?"
)
_NOT_VALUES = ("true", "false", "none", "null", "undefined")


class Values:
    def __init__(self, resolver: Resolver, names: Names) -> None:
        self.resolver, self.reading, self.scopes = resolver, resolver.reading, resolver.scopes
        self.table, self.index, self.names, self.companies = resolver.table, resolver.index, names, names.companies
        self.enums = self.table.library.derived(Enums)
        self._by_owner: dict[Mention, Scope] = {}
        self._by_sentence: dict[int, list[Scope]] = {}

    def judge(self, mention: Mention) -> Lookup | None:
        """None where nothing ties the mention to an enum."""
        if mention.is_called or mention.text.lower() in _NOT_VALUES:
            return None
        scopes = [(scope, is_tied) for scope, is_tied in self._scopes(mention) if scope.members]
        for tied_only in (True, False):
            meant = [(scope, is_tied) for scope, is_tied in scopes if is_tied or not tied_only]
            member = next(filter(None, (spellings(scope.members).get(mention.text) for scope, _ in meant)), None)
            if member and (tied_only or mention.kind != "word" or mention.text.isupper()):
                return Lookup("found", "member_of_enum", (member,), category="R1")
            doubts = (
                [] if member else [each for scope, is_tied in meant if (each := self._missing(mention, scope, is_tied))]
            )
            best = min(doubts, key=lambda each: (each.answer == "open", not each.actual), default=None)
            if best and (best.answer != "open" or not tied_only):
                return best
        return None

    def _missing(self, mention: Mention, scope: Scope, is_tied: bool) -> Lookup | None:
        finding, grade = _not_among(mention.text, scope)
        is_slip = grade >= Likeness.MISTYPED
        exact = [each for each in mention.peers[:60] if each.text in spellings(scope.members)]
        is_tied |= len(exact) > 2 and 2 * len(exact) > len(mention.peers)
        if mention.kind == "word":
            return finding if is_tied and self._is_meant_as_value(mention, scope, grade, exact) else None
        is_respelt = is_respelling(mention.text, finding.actual or "") and not self.index.in_code(mention.text)
        finding = replace(finding, is_exact=((is_tied and scope.is_closed) or is_respelt) and mention.marking != "bare")
        if is_tied and is_slip:
            return replace(finding, answer="wrong")
        # A name that the code has elsewhere may be no value at all, unless it stands among values.
        may_be_name = not (mention.is_plain or mention.kind == "literal" or len(exact) > 1) and self.index.in_code(
            mention.text
        )
        if is_tied and scope.is_closed and not may_be_name:
            return finding
        if grade >= Likeness.SWAPPED and mention.marking == "ticked" and not self.index.in_code(mention.text):
            return finding
        return replace(finding, answer="open", actual=None) if is_tied else None

    def _is_meant_as_value(self, mention: Mention, scope: Scope, grade: Likeness, exact: list[Mention]) -> bool:
        """A bare word takes the case of its sentence, so `failed` is no slip for `FAILED`, unless others are exact."""
        if len(exact) < 2 or not self.reading.is_whole_item(mention):
            return False
        is_like_others = style(mention.text) == style(exact[0].text) and len(exact) >= 0.6 * len(mention.peers)
        is_like_others &= len(exact) > 2 or all(map(self.reading.is_whole_item, exact[1:]))
        return grade >= Likeness.MISTYPED or (scope.is_closed and is_like_others)

    def _scopes(self, mention: Mention) -> Iterator[tuple[Scope, bool]]:
        """The enums that may be meant, and whether the draft ties the mention to each or only has them near."""
        if mention.parent:
            yield self._of(mention.parent), True
        if mention.parent or mention.marking == "block":
            return
        first = self.reading.inline_list(mention)[0]
        for other in self.reading.around(mention):
            if other.kind == "name" and other not in mention.peers:
                is_tied = other.start < first.start and bool(_TAKES_VALUE.fullmatch(self._gap(other, first)))
                if is_tied or (not other.is_plain and (mention.kind != "word" or mention.text.isupper())):
                    scope = self._of(other)
                    yield scope, is_tied or self._has_company(mention, scope)
        if (company := self.companies.of(mention)) and company.is_enum:
            yield company.scope, True
        for scope in self._named_in_words(mention):
            yield scope, self._is_beside_noun(mention, first, scope) or self._has_company(mention, scope)
        if mention.kind != "word":
            yield from ((self.scopes.values([each]), False) for each in self.enums.of_small_source[:100])

    def is_given_as_value(self, mention: Mention) -> bool:
        """Whether the draft says that some name has this value."""
        first = self.reading.inline_list(mention)[0]
        earlier = (each for each in self.reading.around(mention, 0) if each.kind == "name" and each.start < first.start)
        gaps = (self._gap(each, first) for each in earlier if each not in mention.peers)
        loose = ("", "(", "|", "of", "takes", "accepts", *(() if mention.marking == "quoted" else (":", "to")))
        return any(gap not in loose and _TAKES_VALUE.fullmatch(gap) for gap in gaps)

    def _gap(self, name: Mention, value: Mention) -> str:
        return self.reading.gap(name, value).rstrip("'‘ ")

    def _has_company(self, mention: Mention, scope: Scope) -> bool:
        """Whether the rest of the sentence's marked words, two at least, are values of the enum."""
        alike = [
            each
            for each in self.reading.around(mention, 0)
            if each.kind in ("name", "literal") and each.marking == mention.marking
        ]
        values = [each for each in alike if each.text in spellings(scope.members)]
        is_value_like = mention.is_plain and mention.kind != "word" and len(values) > 1
        return is_value_like and style(mention.text) == style(values[0].text) and len(values) >= len(alike) - 1

    def _is_beside_noun(self, mention: Mention, first: Mention, scope: Scope) -> bool:
        """As in "the status is `x`" and "the `x` status"."""
        noun, text = parts(scope.owners[0].name)[-1], self.reading.text
        before = text[max(0, first.start - 30) : first.start].rstrip("`\"“'* ").lower().rpartition(noun)
        after = text[mention.end : mention.end + 20].lstrip("`\"”'* ").lower()
        between = re.sub(r"^e?s\b(?=.)", "", before[2]).strip()
        return bool(before[1] and _TAKES_VALUE.fullmatch(between)) or (
            after.startswith(noun) and mention.kind != "word"
        )

    def _of(self, owner: Mention) -> Scope:
        if owner not in self._by_owner:
            found = self.resolver.resolve(owner).definitions
            is_owned = bool(found)
            if owner.is_called:  # its first argument, in each overload
                parameters = (
                    [m for m in each.members if m.kind == "parameter"] for each in self.scopes.callables(found, Scope())
                )
                found = [each[0] for each in parameters if each]
            elif not found and owner.marking != "block":
                name = owner.text.rpartition(".")[2]
                found = list(self.table.named(name, most_files=4)) if self.table.count_files(name) < 60 else []
            scope = self._by_owner[owner] = self.scopes.values(found)
            # An ordinary name, such as `type`, may be another's than the few that were read.
            scope.is_dynamic |= owner.is_plain and not is_owned and self.table.count_files(owner.text) > 4
        return self._by_owner[owner]

    def _named_in_words(self, mention: Mention) -> list[Scope]:
        sentence = self.reading.sentence(mention)
        if sentence.start not in self._by_sentence:
            heading = sentence.block.headings[-1] if sentence.block.headings else ""
            said = {word for word in parts(f"{sentence.text[:600]} {heading[:200]}") if len(word) > 2}
            scopes = (self.scopes.values([each]) for each in self.enums.called(said))
            self._by_sentence[sentence.start] = [scope for scope in scopes if scope.members]
        return self._by_sentence[sentence.start]


def _not_among(text: str, scope: Scope) -> tuple[Lookup, Likeness]:
    allowed = spellings(scope.members)
    grade, names = nearest(text, allowed)
    members = list(dict.fromkeys(allowed[name] for name in names))
    actual = names[0] if len(members) == 1 and grade >= Likeness.RESIZED else None
    if actual and style(actual) != style(text) and isinstance(members[0].value, str):
        actual = members[0].value
    listed = list(dict.fromkeys(each.value if isinstance(each.value, str) else each.name for each in scope.members))
    why = f"{scope.owners[0].full_name} allows {', '.join(listed[:12])}{', …' if len(listed) > 12 else ''}."
    reason = "wrong_spelling" if grade is Likeness.RESPELT else "not_in_enum"
    return Lookup("suspect", reason, tuple(members or scope.members[:3]), actual, why, "R1"), grade
