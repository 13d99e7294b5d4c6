"""A name against the owner that prose gives it: by its sentence, by its table or list, or by the topic."""

from collections.abc import Iterator
from dataclasses import replace

from agentgate.extract.mention import Mention
from agentgate.rules.code.absence import missing_from
from agentgate.rules.code.company import Companies
from agentgate.rules.code.finding import UNKNOWN_OWNER, Finding
from agentgate.rules.code.layout import Layout
from agentgate.rules.code.likeness import folded, parts
from agentgate.rules.code.resolver import Resolver
from agentgate.rules.code.scopes import Scope
from agentgate.rules.code.subjects import Subject, Subjects
from agentgate.rules.code.ties import Tie, ties
from agentgate.sources.definitions import Definition

_BY_LAYOUT = Tie([], is_firm=True, is_member=True, sort="layout")
_DEEPEST = 12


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
        if mention.text[0].isupper() and not mention.text.isupper():
            return  # only a module owns a class
        for tie in self.readings(mention):
            if owner := self.subjects.meant_by(tie, mention):
                yield owner, tie
        if owner := self.layout.in_row(mention):
            yield owner, _BY_LAYOUT._replace(facet="taken")
        elif owner := self.layout.over(mention):
            yield owner, _BY_LAYOUT

    def _against(self, mention: Mention, owner: Subject, tie: Tie) -> Finding | None:
        name, scope = mention.text, self.subjects.scope(owner, tie.facet)
        if found := self.scopes.step(scope, name):
            return Finding("found", "member_of_owner", tuple(found))
        if owner.start == mention.start or tie.facet == "emitted" or len(name) < 3 or not scope.members:
            return None
        if scope.owners[0].kind == "module" or (mention.kind == "word" and not (mention.is_labelled or mention.peers)):
            return None
        others = [
            each
            for each in self.reading.inline_list(mention)[:30]
            if each is not mention and (each.kind != "word" or scope.named(each.text))
        ]
        held = sum(bool(scope.named(each.text)) for each in others)
        is_borne_out = tie.sort == "layout" or (
            held >= 2 - (tie.is_firm and owner.is_named) and held >= 0.6 * len(others)
        )
        is_clear = is_borne_out or (tie.is_firm and owner.is_named)
        is_free = name.isupper() or self.table.is_top_level(name)  # it may be given to the owner, and be no member
        near = self.subjects.within_reach(owner, name) if tie.facet != "constructed" else []
        if near and not is_borne_out:
            if not tie.is_firm or (not owner.is_named and near[0].kind != "function"):
                return Finding("found", "member_of_owner", tuple(near))
            if near[0].kind != "function":
                return _elsewhere(name, owner)
        if not is_clear:
            if is_free and not tie.is_firm:
                return None
            is_rivals = self._is_a_rivals(name, scope)
            if not (is_rivals or owner.is_named or tie.is_firm) or (
                len(others) > 1 and not held and not owner.is_named
            ):
                return None
            is_exact = folded(scope.owners[0].name) == folded(_said(tie))
            is_clear = (
                tie.is_firm and is_rivals and is_exact and (tie.is_member or mention.is_called or not mention.is_plain)
            )
        is_sure = is_clear and not name.isupper() and (is_borne_out or tie.is_member or not is_free)
        if tie.sort == "layout" or not tie.is_firm:  # what is only ever a string may be a setting that the owner reads
            is_sure &= any(self.table.named(name, most_files=4)) or not self.index.in_code(name)
        finding = missing_from(self.table, name, scope, is_guess=not is_sure)
        if finding is UNKNOWN_OWNER or finding.answer == "absent":
            return None
        return replace(finding, answer="suspect") if finding.answer == "wrong" else finding

    def _is_a_rivals(self, name: str, scope: Scope) -> bool:
        """Whether the name is only ever a member of other classes, none of them called as the owner is."""
        homes = list(self.table.named(name, most_files=4))
        noun = parts(scope.owners[0].name)[-1:]
        return all(
            any(owner.kind == "class" for owner in each.owners())
            and not set(noun) & set(parts(f"{each.path} {each.full_name}"))
            for each in homes
        ) and not any(self.table.holds(each, name) for each in scope.owners[:12])

    def in_topic(self, mention: Mention, finding: Finding) -> Finding:
        """A member that no word ties to an owner is confirmed only if the draft is not speaking of another."""
        name, sentence = mention.text, self.reading.sentence(mention)
        homes = finding.definitions
        if any(each.kind == "module" or (each.owner and each.owner.kind == "module") for each in homes):
            return finding
        at = self.subjects.outline.index_at(mention.start)
        earlier = [
            each for each in self.subjects.outline.sentences[max(0, at - 2) : at] if each.block is sentence.block
        ]
        opening, rival = self.subjects.opening(sentence), None
        for level in (
            *(self.subjects.of(each) for each in (sentence, *reversed(earlier))),
            self.layout.above(sentence),
        ):
            for owner in (opening, *level) if opening and not rival else level:
                scope = self.subjects.scope(owner)
                if owner.start == mention.start or not scope.members or scope.owners[0].kind == "module":
                    continue
                if found := scope.named(name) or self.subjects.within_reach(owner, name):
                    return Finding("found", "member_of_owner", tuple(found))
                if any(self.table.holds(each, name) for each in scope.owners[:12]):
                    return finding
                if rival is None and self._could_be_meant(mention, owner, homes):
                    rival = owner if owner.is_named or (owner is opening and self._is_a_rivals(name, scope)) else None
            if rival and rival is opening:
                break  # the sentence has its own subject
        return _elsewhere(name, rival) if rival and not self._is_at_home(mention) else finding

    def _could_be_meant(self, mention: Mention, owner: Subject, homes: list[Definition]) -> bool:
        """Neither an item of the same list, nor a function beside another function."""
        is_function = mention.is_called or any(each.kind == "function" for each in homes)
        is_peer = any(each.start == owner.start for each in mention.peers[:30])
        return not is_peer and not (is_function and owner.definitions[0].kind == "function")

    def _is_at_home(self, mention: Mention) -> bool:
        """Whether its sentence has another member of the same owner, or a word of that owner's name."""
        beside = {each.text for each in self.reading.around(mention, 0) if not each.is_plain} - {mention.text}
        words = {each.word for each in self.subjects.phrase(self.reading.sentence(mention)).tokens[:200]}
        owners = [each.owner for each in self.table.named(mention.text, most_files=3) if each.owner]
        return any(
            any(map(owner.member, beside)) or (owner.name and words.issuperset(parts(owner.name))) for owner in owners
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


def _said(tie: Tie) -> str:
    return tie.owner[-1].word if tie.owner else ""


def _rank(finding: Finding) -> int:
    return ("found", "suspect", "open").index(finding.answer)


def _elsewhere(name: str, owner: Subject) -> Finding:
    why = f"The code has {name}, but not on {owner.definitions[0].full_name}, which the draft is speaking of."
    return Finding("open", "other_owner", why=why)
