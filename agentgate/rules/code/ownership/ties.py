"""The words by which a sentence gives a name to an owner: "X takes a and b", "its a method", "pass a to X"."""

from collections.abc import Iterator
from itertools import dropwhile
from typing import Literal, NamedTuple

from agentgate.rules.code.ownership.phrases import Token, vocabulary
from agentgate.text.words import FILLER

Facet = Literal["any", "taken", "argument", "constructed", "emitted"]

PRONOUNS = vocabulary("it its they their them there")
DETERMINERS = vocabulary("the a an each every your our this that these those any")
SORTS = vocabulary(
    """option options method methods field fields parameter parameters argument arguments attribute attributes property
    properties function functions member members key keys keyword keywords kwarg kwargs param params setting settings
    trait traits flag flags hook hooks event events getter getters helper helpers opts"""
)
KINDS = vocabulary(
    """class classes object objects instance instances constructor decorator module middleware interface type model
    call package file config configuration section"""
)
PREPOSITIONS = vocabulary("of on to in from for with by at into inside under through via than like as without")
_JOINERS = vocabulary(", and or plus / both either")
_ADVERBS = vocabulary(
    """also only still already additionally even just then now simply directly all can will may must should optionally
    itself always usually further"""
)
_PADDING = vocabulary(
    """a an the optional required own two three four several few some following single boolean async main useful common
    usual same additional extra built-in dedicated separate public : called named such as like including e . g"""
)
_TAKES = vocabulary("take takes accept accepts expects understands receives")
_HAS = vocabulary(
    """has have expose exposes provide provides offer offers support supports carry carries implement implements define
    defines declares contain contains include includes export exports"""
)
_EMITS = vocabulary("emit emits fire fires")
_MAY_HAVE = vocabulary("uses use keeps holds stores reports gives adds needs requires allow allows returns reads with")
_MADE = vocabulary("configured created constructed built called instantiated initialised initialized")
_GIVES = vocabulary("pass passing passed set setting give giving call calling called override use invoke read enable")
_PLACED = vocabulary(
    "is are which that lives live defined declared implemented available found exported imported comes come exists ("
)
_ARGUMENTS = vocabulary("argument arguments parameter parameters keyword keywords kwarg kwargs param params")
_AFTER_OWNER = SORTS | KINDS | {"inside", "also"}
_BEFORE_PLACE = _PLACED | _ADVERBS | {","}
_NO_NOUN = (
    FILLER
    | {"rather", "instead", "if", "before", "after"}
    | _ADVERBS
    | _TAKES
    | _HAS
    | _EMITS
    | _GIVES
    | PREPOSITIONS
    | DETERMINERS
    | {"not", "can", "uses"}
)


class Tie(NamedTuple):
    owner: list[Token]
    """A name, a pronoun or a few nouns, in the order of the text. Empty for the subject of the sentence."""
    is_firm: bool
    facet: Facet = "any"
    is_member: bool = False
    """The sentence calls the name a method, an option or the like."""
    sort: str = ""
    """What the sentence calls the owner, as "options" in "the retry options"."""


class _Owner(NamedTuple):
    tokens: list[Token]
    end: int
    """Past it and its article."""
    sort: str

    def tie(self, is_firm: bool, facet: Facet = "any") -> Tie:
        if self.sort == "constructor":
            facet = "constructed"
        elif self.sort in (*_ARGUMENTS, "options"):
            facet = "taken"
        return Tie(self.tokens, is_firm, "emitted" if self.sort == "events" else facet, sort=self.sort)


def ties(before: list[Token], after: list[Token]) -> Iterator[Tie]:
    """Every reading of the tokens on each side of a name, which are given nearest first."""
    lead, trail = _past_list(before, is_forward=False), _past_list(after, is_forward=True)
    said = {each.word for each in (*before[:lead], *after[:trail])} & SORTS
    for tie in (*_owner_last(before[lead:], after[trail:], bool(said)), *_owner_first(before, lead, after)):
        facet = "emitted" if said & {"event", "events"} else tie.facet
        if said & _ARGUMENTS and facet != "constructed":
            facet = "argument"
        yield tie._replace(facet=facet, is_member=bool(said))


def is_noun(token: Token) -> bool:
    return token.word.isascii() and token.word[:1].isalpha() and token.word not in _NO_NOUN


def _word(tokens: list[Token], at: int) -> str:
    return tokens[at].word if 0 <= at < len(tokens) else "$"


def _past_list(tokens: list[Token], is_forward: bool) -> int:
    """How many tokens are only the rest of the name's list, and words that say what sort of thing it is."""
    end, is_joined = 0, False
    for at, each in enumerate(tokens):
        is_item = not each.word or (each.mention is not None and bool(each.mention.peers) and is_noun(each))
        is_item |= (
            not is_forward
            and is_joined
            and is_noun(each)
            and _word(tokens, at + 1) in ("a", "an")
            and _word(tokens, at + 2) in _JOINERS | _TAKES | _HAS
        )
        if each.word in _JOINERS:
            is_joined = True
        elif is_item and is_joined:
            end, is_joined = at + 1, False
        elif each.word == "=" or _word(tokens, at - 1) == "=" or (each.word in SORTS and not is_joined):
            end = at + 1
        elif each.word in _PADDING and not (is_forward and not is_joined):
            end = end if is_joined else at + 1
        else:
            break
    return end


def _owner_first(before: list[Token], at: int, after: list[Token]) -> Iterator[Tie]:
    word, rest = _word(before, at), before[at + 1 :]
    skipped = {each.word for each in before[:at]}
    if word in ("its", "their"):
        yield Tie([before[at]], True)
    elif word in ("'s", "whose"):
        yield from _subject(rest, True, is_possessor=True)
    elif word in _TAKES | _HAS | _EMITS:
        yield from _subject(rest, True, "taken" if word in _TAKES else "emitted" if word in _EMITS else "any")
    elif word in ("are", "is") and _word(rest, 0) in SORTS:
        yield from _subject(rest, True)
    elif word == "with" and _word(rest, 0) in _MADE:
        yield from _subject(rest[1 + (_word(rest, 1) in ("is", "are", "be")) :], True, "taken")
    elif word in _MAY_HAVE or word in _ADVERBS:
        yield from _subject(rest, False)
    elif word in _GIVES:
        yield from _fronted(rest)
    elif word in _JOINERS:  # "takes a for this and b for that"
        verb = next((n for n in range(at, len(before)) if before[n].word in {*_TAKES, *_HAS, ";"}), None)
        if verb is not None and before[verb].word != ";":
            is_object = _word(after, 0) in {"$", ".", *PREPOSITIONS} and before[verb].word in _TAKES
            yield from (tie._replace(is_firm=tie.is_firm and is_object) for tie in _owner_first(before, verb, after))
    elif skipped & SORTS or ":" in skipped or (not at and _word(after, 0) in SORTS):  # "the Worker option a"
        owner = _phrase_backwards(before[at:])
        if owner.tokens:
            sort = owner.sort or next(iter(sorted(skipped & SORTS)), "")
            yield owner._replace(sort=sort).tie(bool(skipped & SORTS) and not owner.tokens[0].word)


def _fronted(tokens: list[Token]) -> Iterator[Tie]:
    """As in "on a job you can call"."""
    tokens = list(dropwhile(lambda each: each.word in _ADVERBS or each.word in ("you", "we", ","), tokens))
    owner = _phrase_backwards(tokens)
    opens_clause = _word(tokens, owner.end + 1) in ("$", ",", ";")
    if owner.tokens and opens_clause and _word(tokens, owner.end) in ("on", "in", "for", "with"):
        yield owner.tie(_word(tokens, owner.end) == "on" or tokens[0].word == "inside")


def _subject(tokens: list[Token], is_firm: bool, facet: Facet = "any", is_possessor: bool = False) -> Iterator[Tie]:
    at = next((n for n, each in enumerate(tokens) if each.word not in {*_ADVERBS, "which", "that"}), len(tokens))
    is_relative = is_possessor or _word(tokens, at - 1) in ("which", "that")
    at += is_relative and _word(tokens, at) == ","
    if _word(tokens, at) in ("and", "but", ","):
        yield Tie([], False, facet)
        return
    owner = _phrase_backwards(tokens[at:])
    if owner.tokens:  # in "jobs in the queue have", the nearest noun is not the subject
        follows, then = _word(tokens, at + owner.end), _word(tokens, at + owner.end + 1)
        is_subject = is_relative or follows not in PREPOSITIONS or (follows in ("of", "for", "on") and then in SORTS)
        is_one_of_two = follows in ("and", "or") and not then
        yield owner.tie(is_firm and is_subject and not is_one_of_two, facet)


def _phrase_backwards(tokens: list[Token]) -> _Owner:
    at = 0
    while _word(tokens, at) in _AFTER_OWNER and _names_more(tokens, at + 1):
        at += 1 + (_word(tokens, at + 1) == "'s")
    sort = next((each.word for each in tokens[:at][::-1] if each.word in SORTS or each.word == "constructor"), "")
    end = at + 1
    if _word(tokens, at) and _word(tokens, at) not in PRONOUNS:
        end = next((n for n in range(at, at + 3) if n >= len(tokens) or not is_noun(tokens[n])), at + 3)
        end += end == at + 1 and not _word(tokens, end)  # "the RabbitMQ broker"
    return _Owner(tokens[at:end][::-1], end + (_word(tokens, end) in DETERMINERS), sort)


def _names_more(tokens: list[Token], at: int) -> bool:
    return at < len(tokens) and (is_noun(tokens[at]) or tokens[at].word in ("", "'s", "its", "their", "also"))


def _owner_last(before: list[Token], after: list[Token], is_sort: bool) -> Iterator[Tie]:
    at = next((n for n, each in enumerate(after) if each.word not in _BEFORE_PLACE), len(after))
    is_placed = any(each.word in _PLACED for each in after[:at])
    if is_placed and _word(after, at) in ("a", "an") and _word(after, at + 1) in SORTS:  # "a is an option of"
        at += 2
    word, is_given = _word(after, at), _word(before, 0) in _GIVES
    if word not in ("of", "on", "to", "in", "from", "for", "inside") or (at and not is_placed):
        return
    owner = _phrase_forwards(after[at + 1 :])
    is_firm = {
        "of": True,
        "on": is_given or is_sort or is_placed,
        "to": _word(before, 0).startswith(("pass", "giv"))
        or (is_sort and _word(before, 0) in ("$", "with", "via", "using")),
        "in": is_placed or bool(owner.sort),
        "from": is_placed or _word(before, 0) == "import",
    }.get(word, False)
    if owner.tokens:
        yield owner.tie(is_firm, "taken" if word == "to" else "any")


def _phrase_forwards(tokens: list[Token]) -> _Owner:
    at = end = int(_word(tokens, 0) in DETERMINERS)
    if _word(tokens, at) in KINDS and not _word(tokens, at + 1):  # "the class X"
        at = end = at + 1
    if end < len(tokens) and (is_noun(tokens[end]) or tokens[end].word in ("", *PRONOUNS)):
        end += 1
    while at < end < min(at + 3, len(tokens)) and is_noun(tokens[end - 1]) and is_noun(tokens[end]):
        if tokens[end].word in _AFTER_OWNER or tokens[end].word.endswith(("s", "ed", "ing", "ly")):
            break  # it is more likely the verb
        end += 1
    is_possessor = _word(tokens, end) == "'s"
    following = _word(tokens, end + is_possessor)
    if is_possessor and following not in _AFTER_OWNER:  # "on the client's pool"
        return _phrase_forwards(tokens[end + 1 :])
    return _Owner(tokens[at:end], end, following if following in SORTS or following == "constructor" else "")
