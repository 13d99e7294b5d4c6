"""The setting in the code that a stated value is said of."""

from collections.abc import Callable
from dataclasses import dataclass

from agentgate.rules.code.judge import Judge
from agentgate.rules.code.stated.settings import Setting, SettingIndex, best_standing, distinct
from agentgate.rules.code.stated.ties import Tie, Ties
from agentgate.rules.code.stated.voice import Stated, Voices
from agentgate.rules.mentions.mention import Mention
from agentgate.text.words import stems

_NO_SETTINGS = ("class", "function", "module", "enum", "alias")
_UNSAID = stems("default max maximum num number count limit ms sec seconds")
_Wanted = Callable[[Setting], bool]


@dataclass(frozen=True)
class Referent:
    name: str
    tie: Tie
    likely: list[Setting]
    possible: list[Setting]
    """With those that it may yet mean. A value that agrees with one of these is not wrong."""


class Referents:
    def __init__(self, judge: Judge, voices: Voices) -> None:
        self.judge, self.text, self.voices = judge, judge.reading.text, voices
        self.ties, self.settings = Ties(judge.reading, voices), judge.library.derived(SettingIndex)

    def named(self, value: Stated, beside: list[Stated], is_default: bool, is_wanted: _Wanted) -> Referent | None:
        """A referent with no settings is one that the draft names, but whose value the code does not show."""
        unknown = None
        for mention, tie in self.ties.names(value, beside, is_default):
            if unknown and tie != "firm":
                break
            referent = self._referent(mention, tie, value, is_wanted)
            if any(each.place.kind == "member" and each.value == mention.text for each in referent.likely):
                continue  # one of an enum's values
            if referent.likely:
                return referent
            is_owner = any(each.kind in _NO_SETTINGS for each in self.judge.finding(mention).definitions)
            unknown = unknown or (referent if tie == "firm" and not is_owner and mention.kind != "word" else None)
        return unknown

    def _referent(self, mention: Mention, tie: Tie, value: Stated, is_wanted: _Wanted) -> Referent:
        """The values that the code gives to what the mention names: on its owner if that is known, else anywhere."""
        finding, (holder, _, name) = self.judge.finding(mention), mention.text.rpartition(".")
        if finding.answer in ("wrong", "suspect") or (finding.answer == "foreign" and holder):
            return Referent(name, tie, [], [])
        owned = [each for found in finding.definitions for each in self.settings.of(found) if is_wanted(each)]
        if owned and finding.reason in ("member_of_owner", "argument_of_owner"):
            return Referent(name, tie, owned, owned)
        possible = distinct([*(each for each in self.settings.called(name) if is_wanted(each)), *owned])
        is_one_word = mention.kind == "flag" and mention.text[2:].isalpha()  # any function may have a `limit`
        possible = [each for each in possible if each.place.kind == "flag"] or [
            each for each in possible if not is_one_word or each.place.kind != "parameter"
        ]
        found = best_standing(possible)
        narrowings = (
            owned if finding.reason == "beside_its_peers" else [],
            _in_context(found, value, name),
            [each for each in found if "default" in f"{each.place.path} {each.place.full_name}".lower()],
        )
        is_too_common = mention.is_plain and self.settings.is_everywhere(name)
        return Referent(name, tie, next(filter(None, narrowings), [] if is_too_common else found), possible)

    def described(self, value: Stated, is_wanted: _Wanted) -> Referent | None:
        """In a small source, the one constant whose words the clause has: "retries 3 times" for `MAX_RETRIES`."""
        said = stems(self.text[slice(*self.voices.clause(value.start))])
        constants = [each for each in self.settings.constants if set() < stems(each.place.name) - _UNSAID <= said]
        found = list(filter(is_wanted, constants))
        return Referent(found[0].place.name, "described", found, found) if len(found) == 1 else None


def _in_context(found: list[Setting], value: Stated, name: str) -> list[Setting]:
    """Those whose file or owner the sentence or its heading names, if not all of them are so named."""
    said = stems(" ".join([value.sentence.text[:600], *value.sentence.block.headings[-1:]])) - stems(f"{name} default")
    scores = [len(said & stems(f"{each.place.path} {each.place.full_name}")) for each in found]
    return [each for each, score in zip(found, scores, strict=True) if score == max(scores) > min(scores)]
