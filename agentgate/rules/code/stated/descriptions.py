"""Finds the setting that a sentence describes in ordinary words, as "retries 3 times" does `MAX_RETRIES`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice, pairwise

from agentgate.rules.code.likeness import parts, same_word
from agentgate.rules.code.stated.settings import Setting, Settings, digits, unit_in
from agentgate.rules.code.stated.voice import SAYS_DEFAULT
from agentgate.sources.definitions import Definition
from agentgate.sources.library import Library
from agentgate.text.quantities import Quantity, unit_named
from agentgate.text.words import FILLER

_SILENT_WORDS = frozenset("default defaults max maximum num number count limit of in value ms".split())  # noqa: SIM905
_LIMIT_WORDS = frozenset({"max", "maximum", "most", "up", "limit", "limits", "limited", "cap", "capped", "caps"})
_TIME_WORDS = re.compile(
    r"timeout|delay|interval|ttl|wait|backoff|period|(?:^|_)age$|expir|window|retention|duration|time$"
)
# The word that a name has, for the words that prose has.
_IMPLIED = {
    "timeout": "waits? waiting times?.out timed.out gives?.up killed aborted",
    "interval": "every period frequency",
    "ttl retention expires expiry expiration age": r"kept keeps? retain\w* expir\w+ lives? lasts? lifetime valid",
    "delay": "backoff pause waits?",
    "retries attempts": "retr(?:y|ied|ies) tries attempts?",
    "size": "bytes? [kmg]i?b",
}
_GIVEN_TO = re.compile(r"""\b(\w++)["']?(?:: [\w\[\] |.]{1,40})?\s*[=:]\s*(?:\w+\(\s*(?:default=)?)?$""")
_PROPER_NOUN = re.compile(r"(?<=\w )[A-Z][A-Za-z]+\b|\b[A-Z][a-z]*[A-Z][A-Za-z]*\b|\w+(?=['’]s\b)", re.ASCII)
_ANY_OWNER = frozenset("library package sdk client server default overall own only".split())  # noqa: SIM905


def said_in(text: str) -> set[str]:
    return {word for word in parts(text) if word not in FILLER and word.isalpha() and word.isascii()}


def telling_words(name: str) -> list[str]:
    return [word for word in parts(name) if word not in _SILENT_WORDS and not unit_named(word)]


def count_said(words: Iterable[str], said: set[str]) -> int:
    return sum(word in said or any(same_word(word, each) for each in said if each[0] == word[0]) for word in words)


def suits(name: str, stated: Quantity, is_count: bool) -> bool:
    """Whether the name says that it measures what the stated quantity does."""
    dimension, words = stated.unit.dimension if stated.unit else "", parts(name)
    if not dimension and not is_count:
        return True
    if not dimension and words[:1] in (("start",), ("end",), ("first",), ("last",)):
        return False  # a position counts nothing
    if unit := unit_named(unit_in(name)):
        return unit.dimension == dimension
    if dimension == "percent":
        return re.search("percent|ratio|rate|uptime|availab|sl[ao]", name.lower()) is not None
    is_size = re.search("size|bytes|length|payload", name.lower()) is not None
    return bool(_TIME_WORDS.search("_".join(words))) == (dimension == "time") and (dimension != "bytes" or is_size)


class Descriptions:
    """Build it with `library.derived(Descriptions)`."""

    def __init__(self, library: Library) -> None:
        self.settings = library.derived(Settings)
        self.table, self.index = self.settings.table, self.settings.index
        self._has_go = any(path.endswith(".go") for path in self.index.paths["code"])  # where constants are `LikeThis`

    def of(
        self,
        clause: str,
        sentence: str,
        may_be_called: Callable[[str], bool],
        is_wanted: Callable[[Setting], bool],
        among: list[Definition] | None = None,
    ) -> list[tuple[str, list[Setting]]]:
        """The names whose words are all said, with their values, likeliest first."""
        near, wider = said_in(clause), said_in(sentence)
        implied = {
            word
            for words, cues in _IMPLIED.items()
            if re.search(rf"\b(?:{cues.replace(' ', '|')})\b", clause.lower())
            for word in words.split()
        }
        if not (among or self.index.is_small or SAYS_DEFAULT.search(sentence)):
            implied = set()  # so loose a match could settle nothing but a default
        anywhere = wider | near | implied
        scores: dict[str, float] = {}
        for name in {each.name for each in among} if among else self._candidates(near, implied):
            own = telling_words(name) or (list(parts(name)) if among else [])  # an owner's `limit` is clear enough
            if not own or not count_said(own[-1:], anywhere) or not may_be_called(name):
                continue
            if len(own) > 2 and not count_said(own[:1], wider | near) and count_said(own[1:], near) == len(own) - 1:
                scores[name] = len(own) - 1  # all but its prefix, which ranks below the same words with none
            elif count_said(own, near) and count_said(own, anywhere) == len(own):
                is_limit = bool({"max", "limit"} & set(parts(name))) and bool(near & _LIMIT_WORDS)
                scores[name] = count_said(own, near) + is_limit / 2 + len(own) / 4
        found = []
        for score in sorted(set(scores.values()), reverse=True)[:3]:
            for name in sorted(name for name in scores if scores[name] == score)[:8]:
                owned = [one for each in among or () if each.name == name for one in self.settings.of(each)]
                values = owned or ([] if self.settings.is_everywhere(name) else list(self.settings.spelt(name)))
                found += [(name, wanted)] if (wanted := [each for each in values if is_wanted(each)]) else []
            if any(each.standing != "incidental" for _, values in found for each in values):
                break
        return found

    def _candidates(self, said: set[str], implied: set[str]) -> set[str]:
        """In a large source, a name that is no constant has two of the words, or is one of them."""
        words = sorted(word for word in said if len(word) > 2 and word not in _SILENT_WORDS)[:20]
        stems = dict.fromkeys(word[:4] for word in [*words, *implied])
        counts = Counter(name for stem in stems for name in self.index.words_containing(stem))
        spelt = {name for name, count in counts.items() if count > 1 and len(parts(name)) > 1}
        spelt = {name for name in spelt if name.isupper() or not name[0].isupper() or self._has_go}
        nouns = [word for word in [*words, *implied] if len(word) > 3]
        forms = (form for word in nouns for form in (word, f"max_{word}", f"max{word.title()}", f"default_{word}"))
        return spelt.union(filter(counts.get, forms), *(self._constants.get(word[:4], ()) for word in said))

    @cached_property
    def _constants(self) -> dict[str, set[str]]:
        """The names that may hold a number, by the first letters of each of their words."""
        if self.index.is_small:
            names = [each.name for each in self.table.everything() if each.kind in ("attribute", "parameter")]
        else:
            names = [
                name for word in ("default", "max_") for name in self.index.words_containing(word) if name.isupper()
            ]
        constants = defaultdict(set)
        for name in names:
            for word in parts(name):
                constants[word[:4]].add(name)
        return constants

    def is_of_another(self, clause: str, name: str, place: Definition) -> bool:
        """Whether the clause speaks of something that the setting's file does not: "the proxy's idle timeout"."""
        own = set(parts(name))
        text = f"{place.path} {self.table.library.read(place.path)}".lower()
        proper = _PROPER_NOUN.findall(clause)
        if any(each.lower() not in text and not unit_named(each) and not self._is_the_source(each) for each in proper):
            return True
        words = re.findall(r"[a-z]+|[^\w\s'’`*-]", clause.lower())
        at = next((at for at, word in enumerate(words) if count_said(own - _SILENT_WORDS, {word})), None)
        if at is None:
            return False
        near = said_in(f"{place.path} {place.full_name} {name} {self.settings.lines(place, 4, 6)}") | _ANY_OWNER
        lead = words[max(0, at - 3) : at]
        opening = max(
            (n for n, word in enumerate(lead) if word in ("the", "a", "an", "its", "their", "default")), default=3
        )
        modifiers = [word for word in lead[opening + 1 :] if word not in FILLER and word.isalpha()]
        is_noun = not words[at].endswith(("s", "ed"))
        if is_noun and any(
            not count_said([word], near | _LIMIT_WORDS) and not self._is_the_source(word) for word in modifiers
        ):
            return True
        agents = [word for before, word in pairwise(words[at:]) if before == "in"]
        if not self.index.is_small:  # a small source lacks too many ordinary words
            agents += [words[0], *(word for before, word in pairwise(words) if before in ("in", "the", "on"))]
        return any(self._is_unknown(word) for word in agents)

    def names_another(self, lead: str, place: Definition) -> bool:
        """Whether what leads up to a setting's name makes it another product's: "in axios the default", "Axios's"."""
        owner = re.search(
            r"(?:^\W*[Ii]n ([A-Za-z]+),? |\b([A-Za-z]+)['’]s? )(?:the |its )?(?:own |default )?[`*]*$", lead
        )
        word = (owner[1] or owner[2]).lower() if owner else ""
        if not word or word in FILLER or self._is_the_source(word):
            return False
        return word not in f"{place.path} {self.table.library.read(place.path)}".lower()

    def _is_the_source(self, word: str) -> bool:
        return word.lower() in _ANY_OWNER or word.lower() in self._own_words

    def _is_unknown(self, word: str) -> bool:
        if not word.isalpha() or word in FILLER or unit_named(word) or self._is_the_source(word):
            return False
        return not self.index.words_containing(word.removesuffix("s")[:6]) and not word.endswith(("ed", "ly", "ing"))

    @cached_property
    def _own_words(self) -> set[str]:
        """What the source is called."""
        from agentgate.sources.lockfiles import Inventory

        names = [each.name for each in self.table.library.derived(Inventory).project()]
        names += {path.partition("/")[0] for path in self.index.paths["code"]}
        return {word for name in names for word in (*parts(name), "".join(parts(name)))}

    def given_to_words(self, stated: Quantity, clause: str) -> Definition | None:
        """A place where the code gives this very number to a name that the words spell out."""
        said = said_in(clause)
        for written in digits(stated):
            paths = self.index.files_with(written)
            for spot in islice(self.index.spots(written, paths=paths[:60] if len(written) > 1 else ()), 300):
                given = _GIVEN_TO.search(self.index.before(spot)) if spot.zone == "code" else None
                own = telling_words(given[1]) if given else []
                after = self.table.library.read(spot.path)[spot.start + len(written) : spot.start + len(written) + 3]
                is_rare = len(written.rstrip("0")) > (1 if len(written) > 3 and not stated.unit else 2)
                needed = 1 if is_rare else max(2, len(own))  # a number such as 8888 is seldom chance
                if given and own and count_said(own, said) >= needed and not re.match(r"\.0?[1-9]| [*/]", after):
                    place = Definition(given[1], "local", spot.path, self.index.line_of(spot))
                    if not self.is_of_another(clause, place.name, place):
                        return place
        return None
