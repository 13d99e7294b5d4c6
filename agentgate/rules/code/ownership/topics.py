"""A member that no word ties to an owner, against the classes and functions that the draft is speaking of."""

from collections.abc import Iterator

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import Finding
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.ownership.owners import Owners, elsewhere
from agentgate.rules.code.ownership.subjects import Subject
from agentgate.sources.definitions import Definition


class Topics:
    def __init__(self, owners: Owners) -> None:
        self.owners, self.subjects, self.layout = owners, owners.subjects, owners.layout
        self.reading, self.table = owners.reading, owners.table

    def judge(self, mention: Mention, finding: Finding) -> Finding:
        """The nearest stretch of text that names a possible owner decides. With none, the finding stands."""
        name = mention.text
        if any(each.kind == "module" or (each.owner and each.owner.kind == "module") for each in finding.definitions):
            return finding
        nearest: Subject | None = None
        for distance, level in enumerate(self._levels(mention)):
            owners = [each for each in level if self._is_owner(each, mention)]
            nearest = nearest or next((each for each in owners if each.is_named and each.start < mention.start), None)
            if found := [one for each in owners for one in self.subjects.scope(each).named(name)]:
                if distance and nearest and not self._may_have(nearest, mention):
                    return elsewhere(name, nearest)
                return Finding("found", "member_of_owner", tuple(found))
            rivals = [each for each in owners if self._is_rival(each, mention, distance)]
            if finding.reason == "beside_its_peers":  # a list that is all another's is about that other
                rivals = [each for each in rivals if self._shares_list(each, mention)]
            if rivals and not distance and (wrong := self._contradiction(mention, rivals, owners)):
                return wrong
            for each in owners:
                near = self.subjects.within_reach(each, name)
                if (near and (distance or near[0].kind != "function")) or self.owners.uses(each, name):
                    is_outranked = not distance and any(
                        one.is_named and each.start < one.start < mention.start for one in rivals
                    )
                    return elsewhere(name, rivals[-1]) if is_outranked else finding
            if rivals and (not distance or any(each.is_named for each in rivals)):
                return finding if self._is_at_home(mention, rivals) else elsewhere(name, rivals[0])
        is_apart = nearest and nearest.definitions[0].kind == "class" and not self._may_have(nearest, mention)
        return (
            elsewhere(name, nearest) if nearest and is_apart and not self._is_at_home(mention, [nearest]) else finding
        )

    def _may_have(self, subject: Subject, mention: Mention) -> bool:
        """Whether it has the name, or is no rival for it: a function has no methods, and a list's items no members."""
        is_method = mention.is_called or any(each.kind == "function" for each in self._homes(mention))
        return (
            bool(self.subjects.scope(subject).named(mention.text))
            or (is_method and subject.definitions[0].kind == "function")
            or any(each.start == subject.start for each in mention.peers[:30])
        )

    def _levels(self, mention: Mention) -> Iterator[list[Subject]]:
        """The subjects of its sentence, and then of what leads up to it."""
        sentence = self.reading.sentence(mention)
        opening = self.subjects.opening(sentence)
        yield [*([opening] if opening else []), *self.subjects.of(sentence)]
        yield [*self._earlier(mention), *self.layout.above(sentence)]

    def _earlier(self, mention: Mention) -> Iterator[Subject]:
        at, sentences = self.reading.outline.index_at(mention.start), self.reading.outline.sentences
        for each in reversed(sentences[max(0, at - 2) : at]):
            if each.block is sentences[at].block:
                yield from self.subjects.of(each)

    def _is_owner(self, subject: Subject, mention: Mention) -> bool:
        is_module = subject.definitions[0].kind == "module"
        return subject.start != mention.start and not is_module and bool(self.subjects.scope(subject).members)

    def _homes(self, mention: Mention) -> list[Definition]:
        return list(self.table.named(mention.text, most_files=3))

    def _is_rival(self, subject: Subject, mention: Mention, distance: int) -> bool:
        """Whether the name is of a sort that the subject could have."""
        kinds, kind = {each.kind for each in self._homes(mention)}, subject.definitions[0].kind
        if any(each.start == subject.start for each in mention.peers[:30]) or (distance and not kinds):
            return False
        if kind == "function":  # it can have arguments, and in JavaScript the keys of its options
            is_python = subject.definitions[0].path.endswith(".py")
            if (
                mention.is_called
                or "function" in kinds
                or not kinds & {"parameter", *([] if is_python else ["attribute"])}
            ):
                return False
        if kind != "class" and distance and self.reading.sentence(mention).block.start <= subject.start:
            return False
        if subject.is_named:
            return not distance or self._leads(subject, mention)
        return subject.start < mention.start and self.owners.is_a_rivals(mention.text, self.subjects.scope(subject))

    def _leads(self, subject: Subject, mention: Mention) -> bool:
        """Whether it stands over the mention's block, or opens an earlier sentence of that block."""
        block, sentence = self.reading.sentence(mention).block, self.reading.outline.sentence_at(subject.start)
        if sentence.block is not block:
            return block.kind != "heading"
        opening = self.subjects.opening(sentence)
        return opening is not None and opening.start == subject.start

    def _shares_list(self, subject: Subject, mention: Mention) -> bool:
        is_inline = len(self.reading.inline_list(mention)) > 1 and subject.is_named
        return is_inline or any(self.subjects.scope(subject).named(each.text) for each in mention.peers[:30])

    def _contradiction(self, mention: Mention, rivals: list[Subject], owners: list[Subject]) -> Finding | None:
        """A sentence that lists members of the one thing that it names gives this one to it too."""
        earlier = [each for each in owners if each.start < mention.start]
        owner = max(earlier, key=lambda each: each.start, default=None)
        if owner is None or owner not in rivals or not self._homes(mention):
            return None
        scope = self.subjects.scope(owner)
        is_keyword = self.reading.text.startswith("=", mention.end) and owner.definitions[0].kind == "function"
        is_tied = (is_keyword and {each.start for each in owners} == {owner.start}) or self.owners.is_borne_out(
            mention, scope, least=2 - owner.is_named
        )
        if not is_tied or len(mention.text) < 3 or self._is_at_home(mention, [owner]):
            return None
        finding = self.owners.missing(mention, owner, scope, is_sure=True)
        return finding if finding and finding.answer == "suspect" else None

    def _is_at_home(self, mention: Mention, rivals: list[Subject]) -> bool:
        """Whether its sentence has its real owner's name, or a member of that owner which the rivals lack."""
        scopes = [self.subjects.scope(each) for each in rivals]
        beside = {each.text for each in self.reading.around(mention, 0) if not each.is_plain} - {mention.text}
        beside = {name for name in beside if not any(scope.named(name) for scope in scopes)}
        words = {each.word for each in self.subjects.phrase(self.reading.sentence(mention)).tokens[:200]}
        homes = [each.owner for each in self._homes(mention) if each.owner]
        return any(
            any(map(each.member, beside)) or (parts(each.name) and words.issuperset(parts(each.name))) for each in homes
        )
