"""The owner that prose gives a name: "`Client` takes `timeout`", "the `send` method of `Client`", or a table's row."""

import re
from dataclasses import replace
from typing import Literal

from agentgate.extract.mention import Mention
from agentgate.rules.code.absence import missing_from
from agentgate.rules.code.finding import UNKNOWN_OWNER, Finding
from agentgate.rules.code.resolver import Resolver
from agentgate.rules.code.scopes import Scope
from agentgate.sources.definitions import Definition

_PADDING = re.compile(
    r"\b(?:an?|the|also|both|optional|class|object|model|instance|constructor|decorator|module|keyword|is|are|which"
    r"|option|method|field|parameter|argument|attribute|property|properties|function|member|key)s?\b|[,:()]|[类中里]"
)
_OWNER_FIRST = re.compile(r"['’]s|的|(?:tak|accept|expos|provid|offer|support)e?s?|has|have|whose|接受|提供")
_OWNER_LAST = re.compile(
    r"of|(?:imported |exported |comes? )?from|(?:defined|lives?|found|available) (?:in|on)|位于|来自"
)
_MAYBE_OWNER_FIRST, _MAYBE_OWNER_LAST = ("with",), ("on", "to", "in")
_GIVES = re.compile(r"\b(?:pass|passing|set|setting|call|calling|give)\b", re.IGNORECASE)
_OWNER_KINDS = ("class", "function", "module")

_Tie = Literal["firm", "loose", ""]


class Owners:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.reading, self.scopes = resolver, resolver.reading, resolver.scopes
        self.table, self.index = resolver.table, resolver.index
        self._scopes: dict[Mention, Scope] = {}

    def judge(self, mention: Mention) -> Finding | None:
        """None where the sentence names no owner for it, or the owner says nothing either way."""
        answers = []
        is_free = mention.text[0].isupper()  # only a module owns a class
        for other in self.reading.around(mention, 0):
            if is_free and not ("." in other.text or self.table.modules(other.text) or mention.text.isupper()):
                continue
            if other in mention.peers or other.text == mention.text or not (scope := self.scope_of(other)).members:
                continue
            tie = self._tie(mention, other, scope)
            if found := self.scopes.step(scope, mention.text):
                answers.append((0 if tie else 2, Finding("found", "member_of_owner", tuple(found))))
            elif tie and not self._is_free_standing(mention, scope):
                finding = missing_from(self.table, mention.text, scope, is_guess=tie == "loose")
                if finding is not UNKNOWN_OWNER and finding.answer != "absent":
                    doubt = replace(finding, answer="suspect") if finding.answer == "wrong" else finding
                    answers.append((1 if tie == "firm" else 3, doubt))
        return min(answers, key=lambda answer: answer[0])[1] if answers else None

    def as_owner_in_table(self, owner: Mention) -> Finding | None:
        """An owner that exists is still wrong in the row of a name that it does not hold."""
        first = self.reading.in_sentence(owner.start)[0]
        if self.reading.sentence(owner).block.kind != "row" or first is owner or "." in first.text:
            return None
        scope = self.scope_of(owner)
        if not scope.members or self.scopes.step(scope, first.text) or not self._is_owner_column(first, owner):
            return None
        finding = missing_from(self.table, first.text, scope)
        return (
            replace(finding, answer="suspect" if finding.answer == "wrong" else finding.answer)
            if finding.reason == "wrong_owner"
            else None
        )

    def in_context(self, mention: Mention) -> list[Scope]:
        """The classes and functions that the sentences around the mention, or its heading, are about."""
        introduction = self.reading.around(mention.peers[0]) if mention.peers else []
        near = [*self.reading.around(mention), *introduction, *self.reading.in_heading(mention)]
        scopes = (self.scope_of(each) for each in near if each not in mention.peers and each.text != mention.text)
        return [each for each in scopes if each.members and each.owners[0].kind != "module"]

    def scope_of(self, owner: Mention) -> Scope:
        """All that a class, function or module has or takes. The word "worker" stands for a class `Worker`."""
        if owner not in self._scopes:
            if owner.is_plain and owner.text.islower() and not owner.is_called:
                found = self.table.types(owner.text.title()) if owner.kind == "word" and not owner.peers else []
            else:
                found = self.resolver.resolve(owner).definitions if owner.kind in ("name", "word") else []
            self._scopes[owner] = self._everything_of([each for each in found if each.kind in _OWNER_KINDS])
        return self._scopes[owner]

    def _everything_of(self, owners: list[Definition]) -> Scope:
        scopes = [self.scopes.members(owners), self.scopes.arguments(owners)]
        if not all(each.path.endswith(".py") for each in owners):
            scopes.append(self.scopes.options(owners))
        main = scopes[1] if owners and owners[0].kind == "function" else scopes[0]
        return Scope(
            list(dict.fromkeys([*owners, *(each for scope in scopes for each in scope.owners)])),
            [each for scope in scopes for each in scope.members],
            any(scope.is_dynamic for scope in (main, *scopes[1:])),
            any(scope.has_foreign_part for scope in (main, *scopes[2:])),
        )

    def _is_free_standing(self, mention: Mention, scope: Scope) -> bool:
        """A class or a module's function may be given to an owner, and be no member of it."""
        if scope.owners[0].kind == "module":
            return False
        return mention.text[0].isupper() or self.table.is_top_level(mention.text) or len(mention.text) < 3

    def _tie(self, mention: Mention, other: Mention, scope: Scope) -> _Tie:
        is_first = other.start < mention.start
        if self.reading.sentence(mention).block.kind == "row":
            return "firm" if is_first and self._is_owner_column(mention, other) else ""
        listed = self.reading.inline_list(mention)
        gap = " ".join(_PADDING.sub(" ", self.reading.gap(other, listed[0] if is_first else listed[-1])).split())
        lead = self.reading.text[max(0, listed[0].start - 20) : listed[0].start]
        is_given = not is_first and gap in ("to", "on") and _GIVES.search(lead)
        if (_OWNER_FIRST if is_first else _OWNER_LAST).fullmatch(gap) or is_given:
            return "loose" if other.kind == "word" and other.text.islower() and mention.is_plain else "firm"
        if (
            is_first
            and gap.endswith(" its")
            and "`" not in gap
            and other.text[0].isupper()
            and scope.owners[0].kind == "class"
        ):
            return "firm"
        return "loose" if gap in (_MAYBE_OWNER_FIRST if is_first else _MAYBE_OWNER_LAST) else ""

    def _is_owner_column(self, member: Mention, owner: Mention) -> bool:
        """Two columns are owner and member if they are so in most of the other rows."""
        owners = {self.reading.sentence(each).start: each for each in owner.peers[:20] if each is not owner}
        rows = [(each, owners.get(self.reading.sentence(each).start)) for each in member.peers[:20]]
        held = [bool(self.scopes.step(self.scope_of(its_owner), each.text)) for each, its_owner in rows if its_owner]
        return sum(held) >= max(2, len(held) / 2)
