"""A name against the owner that prose gives it: by its sentence, by its table or list, or by the topic."""

from collections.abc import Iterator
from dataclasses import replace

from agentgate.extract.mention import Mention
from agentgate.rules.code.absence import missing_from, uses
from agentgate.rules.code.finding import UNKNOWN_OWNER, Finding
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.ownership.emitters import event_of
from agentgate.rules.code.ownership.layout import Layout
from agentgate.rules.code.ownership.subjects import Subject, Subjects
from agentgate.rules.code.ownership.ties import Tie, ties
from agentgate.rules.code.resolving.company import Companies
from agentgate.rules.code.resolving.resolver import Resolver
from agentgate.rules.code.resolving.scopes import Scope
from agentgate.sources.definitions import Definition

_BY_ROW, _BY_HEADING = Tie([], is_firm=True, facet="taken"), Tie([], is_firm=True)
_DEEPEST = 12
_MOST_KIN = 12


class Owners:
    def __init__(self, resolver: Resolver, companies: Companies) -> None:
        self.reading, self.scopes = resolver.reading, resolver.scopes
        self.table, self.index = resolver.table, resolver.index
        self.subjects = Subjects(resolver, self._as_member)
        self.layout = Layout(self.subjects, companies)
        self._findings: dict[Mention, Finding | None] = {}
        self._depth = 0

    def judge(self, mention: Mention) -> Finding | None:
        """None where the draft ties it to no owner, or the owner says nothing either way."""
        if mention not in self._findings and self._depth < _DEEPEST:
            self._findings[mention] = None
            self._depth += 1
            answers = [each for owner, tie in self.tied(mention) if (each := self._against(mention, owner, tie))]
            self._findings[mention] = min(answers, key=_rank, default=None)
            self._depth -= 1
        return self._findings.get(mention)

    def _as_member(self, mention: Mention) -> list[Definition]:
        return finding.definitions if (finding := self.judge(mention)) else []

    def readings(self, mention: Mention) -> list[Tie]:
        phrase = self.subjects.phrase(self.reading.sentence(mention))
        at = phrase.index(mention)
        return [] if at is None else list(ties(phrase.before(at), phrase.after(at)))

    def tied(self, mention: Mention) -> Iterator[tuple[Subject, Tie]]:
        if mention.text[:1].isupper() and not mention.text.isupper():
            return  # only a module owns a class
        for tie in self.readings(mention):
            if owner := self.subjects.meant_by(tie, mention):
                yield owner, tie
        if owner := self.layout.in_row(mention):
            yield owner, _BY_ROW
        elif owner := self.layout.over(mention):
            yield owner, _BY_HEADING

    def _against(self, mention: Mention, owner: Subject, tie: Tie) -> Finding | None:
        name, scope = mention.text, self.subjects.scope(owner, tie.facet)
        if tie.facet == "emitted":
            is_emitter = tie.is_firm and scope.members and scope.owners[0].kind == "class"
            return event_of(self.table, name, scope) if is_emitter else None
        if found := self.scopes.step(scope, name):
            return Finding("found", "member_of_owner", tuple(found))
        if owner.start == mention.start or len(name) < 3 or not scope.members or scope.owners[0].kind == "module":
            return None
        if mention.kind == "word" and not (mention.is_labelled or mention.peers):
            return None
        if (
            tie is _BY_ROW
            or tie is _BY_HEADING
            or self.is_borne_out(mention, scope, 2 - (tie.is_firm and owner.is_named))
        ):
            is_member = any(self.table.named(name, most_files=4))  # a mere string may be a setting that the owner reads
            return self.missing(mention, owner, scope, is_sure=is_member or not self.index.in_code(name))
        if tie.is_firm:
            return self._by_wording(mention, owner, scope, tie)
        is_apart = (
            tie.sort
            and self.index.in_code(name)
            and not (self.uses(owner, name) or self.subjects.within_reach(owner, name))
        )
        return elsewhere(name, owner) if is_apart and self.is_a_rivals(name, Scope()) else None

    def _by_wording(self, mention: Mention, owner: Subject, scope: Scope, tie: Tie) -> Finding | None:
        """Nothing but the words of the sentence ties the name to the owner."""
        name = mention.text
        near = self.subjects.within_reach(owner, name) if tie.facet != "constructed" else []
        if near and near[0].kind != "function":
            is_vague = (
                not owner.is_named and tie.sort != "settings" and not tie.is_member and near[0].kind == "attribute"
            )
            return Finding("found", "member_of_owner", tuple(near)) if is_vague else elsewhere(name, owner)
        is_sure = tie.is_member or not self.table.is_top_level(name)  # it may be given to the owner, and be no member
        others = [
            each for each in self.reading.inline_list(mention)[:30] if each is not mention and each.kind != "word"
        ]
        if len(others) > 1 and not any(scope.named(each.text) for each in others):
            is_sure = False  # the owner is more likely misread, or not known in full, than the whole list wrong
        if not owner.is_named:
            is_chief = owner.definitions[0] in self.subjects.nouns.chief(tie.owner[-1].word if tie.owner else "")
            if not is_chief and (name.isupper() or not is_sure):
                return None
            is_marked = tie.is_member or mention.is_called or not mention.is_plain
            is_sure = (
                is_sure
                and is_chief
                and is_marked
                and self.index.in_code(name) is not None
                and self.is_a_rivals(name, scope)
            )
        return self.missing(mention, owner, scope, is_sure)

    def _kin_has(self, owner: Subject, name: str) -> bool:
        """Whether a class that the same word may mean has the name: "a check" is a `CheckResult` too."""
        noun = owner.definitions[0].name
        kin = [word for word in self.index.words_containing(noun.lower()) if word.startswith(noun) and word != noun]
        return any(each.member(name) for word in kin[:_MOST_KIN] for each in self.table.types(word))

    def is_borne_out(self, mention: Mention, scope: Scope, least: int) -> bool:
        """Whether the scope has the other items of the name's list."""
        listed = [each for each in self.reading.inline_list(mention)[:30] if each is not mention]
        if len(listed) == 1 and self.reading.gap(mention, listed[0]).startswith(", and"):
            return False  # two clauses, and no list
        held = [has for each in listed if (has := bool(scope.named(each.text))) or each.kind != "word"]
        return sum(held) >= max(least, 0.6 * len(held))

    def missing(self, mention: Mention, owner: Subject, scope: Scope, is_sure: bool) -> Finding | None:
        name = mention.text
        is_guess = not is_sure or name.isupper() or (not owner.is_named and self._kin_has(owner, name))
        finding = missing_from(self.table, name, scope, is_guess, takes_any=scope.is_passed_on)
        if finding is UNKNOWN_OWNER or finding.answer == "absent":
            return None
        return replace(finding, answer="suspect") if finding.answer == "wrong" else finding

    def uses(self, owner: Subject, name: str) -> bool:
        return uses(self.table, self.subjects.scope(owner), name)

    def is_a_rivals(self, name: str, scope: Scope) -> bool:
        """Whether the name is only ever a member of other classes, none of them called as the owner is."""
        homes = list(self.table.named(name, most_files=4))
        noun = parts(scope.owners[0].name)[-1:] if scope.owners else ()
        return (
            bool(homes)
            and all(
                any(owner.kind == "class" for owner in each.owners())
                and not set(noun) & set(parts(f"{each.path} {each.full_name}"))
                for each in homes
            )
            and not uses(self.table, scope, name)
        )

    def in_context(self, mention: Mention) -> list[Scope]:
        """The classes and functions that the sentences around the mention, or its heading, are about."""
        introduction = self.reading.around(mention.peers[0]) if mention.peers else []
        near = [*self.reading.around(mention), *introduction, *self.reading.in_heading(mention)]
        scopes = (self.scope_of(each) for each in near if each not in mention.peers and each.text != mention.text)
        return [each for each in scopes if each.members and each.owners[0].kind != "module"]

    def scope_of(self, owner: Mention) -> Scope:
        """All that a class, function or module has or takes. The word "worker" stands for a class `Worker`."""
        subject = self.subjects.named(owner)
        is_owner = subject and subject.definitions[0].kind in ("class", "function", "module")
        return self.subjects.scope(subject) if subject and is_owner else Scope()


def _rank(finding: Finding) -> int:
    return ("found", "suspect", "open").index(finding.answer)


def elsewhere(name: str, owner: Subject) -> Finding:
    why = f"The code has {name}, but not on {owner.definitions[0].full_name}, which the draft is speaking of."
    return Finding("open", "other_owner", why=why)
