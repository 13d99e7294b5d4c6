"""A draft's mentions, with the stance that it takes to each and the mentions around each."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property

from agentgate.rules.code.commands import program_names
from agentgate.rules.mentions.mention import Mention
from agentgate.rules.mentions.mentions import find_mentions
from agentgate.rules.mentions.stance import Stance, is_called_own, is_hedged, stance_at
from agentgate.rules.rule import Case
from agentgate.text.outline import Sentence

_PHRASE_GOES_ON = re.compile(r"\s(?!and\b|or\b)[A-Za-z`]")


class Reading:
    def __init__(self, case: Case) -> None:
        self.outline, self.text = case.outline, case.text
        has_files = case.library.has_file_sources
        programs = case.library.derived(program_names) if has_files else frozenset()
        self.mentions = find_mentions(case.outline, has_files, programs)
        self._by_sentence: dict[int, list[Mention]] = defaultdict(list)
        self._stances: dict[Mention, Stance] = {}
        for each in self.mentions.found:
            self._by_sentence[self.outline.index_at(each.start)].append(each)

    def sentence(self, mention: Mention) -> Sentence:
        return self.outline.sentence_at(mention.start)

    def in_sentence(self, offset: int) -> list[Mention]:
        return self._by_sentence.get(self.outline.index_at(offset), [])

    def around(self, mention: Mention, sentences_back: int = 2) -> list[Mention]:
        """The other mentions of its sentence and of those just before it in the section, nearest first."""
        last = self.outline.index_at(mention.start)
        section = self.outline.sentences[last].block.headings
        near = [
            each
            for index in range(max(0, last - sentences_back), last + 1)
            if (theirs := self.outline.sentences[index].block.headings) == section[: len(theirs)]
            for each in _nearest(self._by_sentence.get(index, []), mention.start)
            if each is not mention
        ]
        return sorted(near, key=lambda each: abs(each.start - mention.start))[:12]

    def in_heading(self, mention: Mention) -> list[Mention]:
        """The mentions of the heading that it stands under."""
        at = bisect_right(self._heading_starts, mention.start)
        return self.in_sentence(self._heading_starts[at - 1])[:5] if at else []

    @cached_property
    def _heading_starts(self) -> list[int]:
        return [each.start for each in self.outline.sentences if each.block.kind == "heading"]

    def gap(self, one: Mention, other: Mention) -> str:
        """The words between two mentions, without their marks."""
        between = self.text[min(one.end, other.end) : max(one.start, other.start)]
        return between.removeprefix("()").strip('`"“”*').strip(" ").strip("`") if len(between) < 80 else "…"

    def stance(self, mention: Mention) -> Stance:
        """A name that the draft proposes or calls removed in one place is so in every place."""
        own = self._own_stance(mention)
        if own == "asserted" and mention.parent and mention.kind != "literal":
            own = self.stance(mention.parent) if mention.parent.text and mention.kind != "flag" else own
        if own != "asserted":
            return own
        return self._disowned.get(mention.text) or self._disowned.get(mention.text.partition(".")[0], "asserted")

    def _own_stance(self, mention: Mention) -> Stance:
        if mention not in self._stances:
            is_adjacent = mention.method and 0 < mention.start - mention.method_start < 12
            start = mention.method_start if is_adjacent else mention.start
            self._stances[mention] = stance_at(self.outline, start, mention.end)
        return self._stances[mention]

    @cached_property
    def _disowned(self) -> dict[str, Stance]:
        named = (each for each in self.mentions.found if each.marking != "block" and not each.is_plain)
        named = (each for each in named if each.kind != "command" or each.parent)  # a program outlives its command
        return {each.text: stance for each in named if (stance := self._own_stance(each)) != "asserted"}

    @cached_property
    def own_names(self) -> frozenset[str]:
        """What the draft's own code defines."""
        return self._added.union(
            name for name, values in self.mentions.bound.items() if not any(map(_is_import, values))
        )

    def is_own(self, mention: Mention) -> bool:
        """Whether it is, or ends in, a name that the draft's code brings in."""
        if mention.kind == "name" and "." in mention.text:
            *owners, _ = steps = mention.text.split(".")
            return not any(each[:1].isupper() for each in owners) and not self._added.isdisjoint(steps[1:])
        return mention.kind in ("name", "literal") and mention.marking != "block" and mention.text in self.own_names

    @cached_property
    def _added(self) -> frozenset[str]:
        """Members that the draft's code may add, as `app.db = ...` and `decorate("db", ...)` do."""
        strings = (each for each in self.mentions.found if each.kind == "literal" and each.marking == "block")
        given = (each for each in strings if each.parent and each.parent.is_called)
        assigned = (each.text for each in self.mentions.found if each.is_assigned and each.text.count(".") == 1)
        return frozenset(
            [each.text for each in given if each.parent and not each.parent.text.endswith((".on", ".once"))]
            + [each.partition(".")[2] for each in assigned if each[0].islower()]
        )

    def is_hedged(self, mention: Mention, source_is_ours: bool) -> bool:
        sentence = self.sentence(mention)
        is_own = not source_is_ours and is_called_own(sentence, mention.start)
        return mention.marking != "block" and (is_own or is_hedged(sentence, mention.start, is_name=True))

    def is_whole_item(self, word: Mention) -> bool:
        """Whether a bare word is a whole item of its list, and not the end of what leads up to it or half a phrase."""
        if self.sentence(word).block.kind == "row" and self.text[max(0, word.start - 4) : word.start].strip(
            " *"
        ).endswith("|"):
            return True
        return bool(word.peers) and word is not word.peers[0] and not _PHRASE_GOES_ON.match(self.text, word.end)

    def inline_list(self, mention: Mention) -> list[Mention]:
        """The list that it stands in within its sentence, or just itself."""
        is_inline = mention.peers and self.sentence(mention.peers[0]) is self.sentence(mention.peers[-1])
        return mention.peers if is_inline else [mention]


def _nearest(mentions: list[Mention], offset: int) -> list[Mention]:
    at = bisect_right(mentions, offset, key=lambda each: each.start)
    return mentions[max(0, at - 13) : at + 12]


def _is_import(binding: tuple[int, Mention | None]) -> bool:
    value = binding[1]
    return value is not None and (value.parent or value).kind == "module" and not value.is_called
