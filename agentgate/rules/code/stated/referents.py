"""The values that the code gives to what a stated value is said of."""

from collections.abc import Callable
from dataclasses import dataclass

from agentgate.extract.mention import Mention
from agentgate.rules.code.command_line.programs import Programs
from agentgate.rules.code.judge import Judge
from agentgate.rules.code.stated.descriptions import Descriptions, count_said, said_in, telling_words
from agentgate.rules.code.stated.settings import Setting, Settings, best_standing, distinct
from agentgate.rules.code.stated.ties import Tie, Ties
from agentgate.rules.code.stated.voice import Stated, Voices
from agentgate.sources.definitions import Definition

_NO_SETTINGS = ("class", "function", "module", "enum", "alias")
_Wanted = Callable[[Setting], bool]


@dataclass(frozen=True)
class Referent:
    name: str
    tie: Tie
    likely: list[Setting]
    possible: list[Setting]
    """With those that it may yet mean. A value that agrees with one of these is not wrong."""
    is_settled: bool = False
    """The code calls the likely ones defaults, so what it merely passes somewhere does not count."""


class Referents:
    def __init__(self, judge: Judge, voices: Voices) -> None:
        self.judge, self.reading, self.text, self.voices = judge, judge.reading, judge.reading.text, voices
        self.ties = Ties(judge.reading, voices)
        self.settings, self.descriptions = judge.library.derived(Settings), judge.library.derived(Descriptions)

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
                clause = self.text[slice(*self.voices.clause(value.start))]
                lead, place = self.text[self.voices.clause(mention.start)[0] : mention.start], referent.likely[0].place
                is_foreign = self.descriptions.names_another(lead, place) or (
                    tie == "loose" and self.descriptions.is_of_another(clause, referent.name, place)
                )
                return Referent(referent.name, tie, [], []) if is_foreign else referent
            is_owner = any(each.kind in _NO_SETTINGS for each in self.judge.finding(mention).definitions)
            unknown = unknown or (referent if tie == "firm" and not is_owner and mention.kind != "word" else None)
        return unknown

    def _referent(self, mention: Mention, tie: Tie, value: Stated, is_wanted: _Wanted) -> Referent:
        """The values that the code gives to what the mention names: on its owner if that is known, else anywhere."""
        finding, (holder, _, name) = self.judge.finding(mention), mention.text.rpartition(".")
        if finding.answer in ("wrong", "suspect") or (
            finding.answer == "foreign" and holder and mention.marking != "block"
        ):
            return Referent(name, tie, [], [])
        owned = [each for found in finding.definitions for each in self.settings.of(found) if is_wanted(each)]
        if owned and finding.reason not in ("defined", "used_in_code", "flag_declared"):
            return Referent(name, tie, owned, owned)
        possible = distinct([*(each for each in self.settings.called(name) if is_wanted(each)), *owned])
        possible = [each for each in possible if each.place.kind == "flag"] or possible
        if mention.kind == "flag" and mention.text[2:].isalpha():  # any function may have a `limit`
            programs = self.judge.library.derived(Programs).files
            possible = [each for each in possible if each.place.path in programs or _called_default([each])]
        found = best_standing(possible)
        company = {each.text for each in mention.peers[:30]} - {mention.text}
        owners = [each for scope in self.judge.names.owners.in_context(mention) for each in scope.owners[:1]]
        files = {_stem(each.path) for each in (*finding.definitions, *owners)}
        narrowings = (
            [
                each
                for each in found
                if holder and any(one.name == holder.rpartition(".")[2] for one in each.place.owners())
            ],
            [each for each in found if _stem(each.place.path) in files and finding.reason != "defined"],
            [each for each in found if each.place.owner and sum(map(bool, map(each.place.owner.member, company))) > 1],
            self._in_context(found, value, name),
            _called_default(found),
            [
                each
                for each in found
                if any(one.standing == "documented" and one.value == each.value for one in possible)
            ],
        )
        is_too_common = mention.is_plain and self.settings.is_everywhere(name)
        likely = next(filter(None, narrowings), [] if is_too_common else found)
        is_settled = bool(likely) and (likely == _called_default(likely) or likely[0].place.kind == "flag")
        possible = [each for each in possible if not (is_settled and each.standing == "incidental")]
        return Referent(name, tie, likely, likely if narrowings[0] else possible, is_settled)

    def _in_context(self, found: list[Setting], value: Stated, name: str) -> list[Setting]:
        """Those whose file or owner the sentence or its heading names, if not all of them are so named."""
        said = said_in(" ".join([value.sentence.text[:600], *value.sentence.block.headings[-1:]])) - said_in(name)
        scores = [len(said & said_in(f"{each.place.path} {each.place.full_name}") - {"default"}) for each in found]
        return [each for each, score in zip(found, scores, strict=True) if score == max(scores) > min(scores)]

    def described(self, value: Stated, may_be_called: Callable[[str], bool], is_wanted: _Wanted) -> Referent | None:
        """The setting that the sentence names in words."""
        clause = self.ties.phrase(value)
        if value.sentence.block.kind == "code":
            return None
        sentence = self.text[max(value.sentence.start, value.start - 400) : value.start] + " " + clause
        members = self._members_near(value)
        owned = self.descriptions.of(clause, sentence, may_be_called, is_wanted, members) if members else []
        found = (
            self.descriptions.of(clause, sentence, may_be_called, is_wanted)
            if not owned or len(telling_words(owned[0][0])) < 2
            else []
        )
        if owned and found and len(telling_words(found[0][0])) > 1:
            owned = []  # a fuller name outweighs an owner that is merely near
        meant = [(name, each) for name, settings in owned or found for each in settings]
        possible = distinct(each for _, each in meant)
        meant = [(name, each) for name, each in meant if self.judge.index.is_small or each.standing != "incidental"]
        if not meant:
            return None
        name = meant[0][0]
        likely = distinct(each for name, each in meant if not self.descriptions.is_of_another(clause, name, each.place))
        likely = self._in_context(likely, value, name) or _called_default(likely) or likely
        words = telling_words(name)
        is_spelt_out = count_said(words, said_in(clause)) > 1 and count_said(words[:1], said_in(sentence))
        return Referent(name, "owned" if owned or is_spelt_out else "described", likely, possible)

    def _members_near(self, value: Stated) -> list[Definition]:
        named = [
            each
            for each in self.reading.around(Mention("word", "", value.start, "bare"), 1)
            if each.kind == "name" or each.text.istitle()
        ]
        members = [each for owner in named[:6] for each in self.judge.names.owners.scope_of(owner).members]
        definitions = (each for one in named[:6] for each in self.judge.finding(one).definitions[:2])
        holders = dict.fromkeys(each.owner for each in definitions if each.kind != "function")
        return members + [each for holder in holders if holder and holder.kind != "module" for each in holder.members]


def _called_default(settings: list[Setting]) -> list[Setting]:
    return [each for each in settings if "default" in f"{each.place.path} {each.place.full_name}".lower()]


def _stem(path: str) -> str:
    """What a file of declarations shares with the file that implements them."""
    return path.rpartition("/")[2].partition(".")[0]
