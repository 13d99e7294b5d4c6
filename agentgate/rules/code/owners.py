"""The owner that prose gives a name: "`Client` takes `timeout`", "the `send` method of `Client`", or a table's row."""

import re
from dataclasses import replace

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
_OWNER_FIRST = re.compile(r"['’]s|的|(?:tak|accept|expos|provid|offer|support)e?s?|has|have|whose|.*\bits|接受|提供")
_OWNER_LAST = re.compile(
    r"of|(?:imported |exported |comes? )?from|(?:defined|lives?|found|available) (?:in|on)|位于|来自"
)
_MAYBE_OWNER_FIRST, _MAYBE_OWNER_LAST = ("with",), ("on", "to", "in")


class Owners:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.reading, self.scopes = resolver, resolver.reading, resolver.scopes
        self.table, self.index = resolver.table, resolver.index
        self._scopes: dict[Mention, Scope] = {}

    def judge(self, mention: Mention) -> Finding | None:
        """None where the draft names no owner for it, or the owner says nothing either way."""
        doubt = None
        for other in self.reading.around(mention, 0):
            if other in mention.peers or other.text == mention.text or not (scope := self.scope_of(other)).members:
                continue
            if found := self.scopes.step(scope, mention.text):
                return Finding("found", "member_of_owner", tuple(found))
            tie = self._tie(mention, other)
            if tie and not self._is_free_standing(mention, scope):
                finding = missing_from(self.table, mention.text, scope, is_guess=tie == "loose")
                if finding is not UNKNOWN_OWNER and finding.answer != "absent":
                    doubt = doubt or (replace(finding, answer="suspect") if finding.answer == "wrong" else finding)
        return doubt

    def scope_of(self, owner: Mention) -> Scope:
        """All that a class, function or module has or takes."""
        if owner not in self._scopes:
            is_ordinary = owner.is_plain and owner.text.islower() and not owner.is_called
            found = (
                [] if owner.kind not in ("name", "word") or is_ordinary else self.resolver.resolve(owner).definitions
            )
            self._scopes[owner] = self._everything_of([e for e in found if e.kind in ("class", "function", "module")])
        return self._scopes[owner]

    def _everything_of(self, owners: list[Definition]) -> Scope:
        scopes = [self.scopes.members(owners), self.scopes.arguments(owners)]
        if not all(each.path.endswith(".py") for each in owners):
            scopes.append(self.scopes.options(owners))
        main = scopes[1] if owners and owners[0].kind == "function" else scopes[0]
        members = [each for scope in scopes for each in scope.members]
        is_dynamic = main.is_dynamic or scopes[1].is_dynamic or scopes[-1].is_dynamic
        return Scope(list(dict.fromkeys([*owners, *scopes[0].owners])), members, is_dynamic, main.has_foreign_part)

    def _is_free_standing(self, mention: Mention, scope: Scope) -> bool:
        """A class or a module's function may be given to an owner, and be no member of it."""
        if scope.owners[0].kind == "module":
            return False
        return mention.text[0].isupper() or self.table.is_top_level(mention.text)

    def _tie(self, mention: Mention, other: Mention) -> str:
        """How the draft ties the two: "firm", "loose" or not at all."""
        if self.reading.sentence(mention).block.kind == "row":
            return self._tie_in_table(mention, other)
        is_first = other.start < mention.start
        listed = self.reading.inline_list(mention)
        gap = " ".join(_PADDING.sub(" ", self.reading.gap(other, listed[0] if is_first else listed[-1])).split())
        if (_OWNER_FIRST if is_first else _OWNER_LAST).fullmatch(gap):
            return "firm"
        return "loose" if gap in (_MAYBE_OWNER_FIRST if is_first else _MAYBE_OWNER_LAST) else ""

    def _tie_in_table(self, mention: Mention, other: Mention) -> str:
        """Two columns are owner and member if they are so in most of the other rows."""
        owners = {self.reading.sentence(each).start: each for each in other.peers[:20] if each is not other}
        rows = [(each, owners.get(self.reading.sentence(each).start)) for each in mention.peers[:20]]
        held = [bool(self.scopes.step(self.scope_of(owner), each.text)) for each, owner in rows if owner]
        return "firm" if sum(held) >= max(2, len(held) / 2) else ""
