"""How a stand-in Verifier judges. It cannot read, so it passes only what a source says in the same words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from agentgate.core.records import OpenClaim, Step, Verdict
from agentgate.testing.lookup import SourceLine
from agentgate.text.blocks import outline
from agentgate.text.facts import Quoted, Statement
from agentgate.text.fields import outline_of_fields, path_of, statement_of_field
from agentgate.text.normalise import plain
from agentgate.text.outline import Sentence
from agentgate.text.words import FILLER, looks_like_code, stems, words

_TOKEN = re.compile(r"\w+(?:[-.,/@]\w+)*")
_TOKEN_OR_SIGN = re.compile(rf"{_TOKEN.pattern}|-(?=\d)|[^\w\s.,;:!\"'()\[\]*`#|。-]")
_SAYS_NOTHING = re.compile(r"(?<![\w-])(?:(?:^A|[Tt]he|[Aa]n|a) |(?:is|are)\b)|\[(?:\^\w+|[\w-]*\d)\]")
_ADDS_NO_CONDITION = re.compile(r"|(?:of|and) .*|(?:per |each )?(?:day|week|month|year)")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot)\b|n['’]t\b", re.IGNORECASE)
_COURTESY = stems(
    "hello hi dear welcome thanks thank sorry please goodbye regards kind best good morning afternoon evening "
    "asking writing waiting question message help helps hope happy glad let know if need anything else more"
)
_FOUND_NOTHING = re.compile(r"(?:Sorry, )?I (?:could not|couldn't|cannot|can't|do not|don't) (?:find|know|help|verify)")
_CELL_END = re.compile(r"[;|\t]|[,.] (?=[^\W\d])")
_BOOLEANS = {"yes": "true", "no": "false"}
_MAX_TITLE_WORDS = 3


def sentence_of(claim: OpenClaim) -> str:
    if claim.path is not None:
        return f"{_name(claim.path)}: {claim.quote}"
    return claim.sentence or (claim.text if claim.quote in claim.text else claim.quote)


def nearest(claim: OpenClaim, lines: Sequence[SourceLine]) -> SourceLine | None:
    """The line that shares most words with the claim's sentence, if it has at least half of them."""
    wanted = stems(sentence_of(claim))
    best = max(lines, key=lambda line: len(wanted & stems(line.text)), default=None)
    return best if best and 2 * len(wanted & stems(best.text)) >= len(wanted) > 0 else None


def judged(claim: OpenClaim, draft: str, lines: Sequence[SourceLine]) -> Verdict:
    if claim.path is not None:
        return _judged_field(claim, draft, lines)
    sentence = sentence_of(claim)
    if line := next((each for each in lines if _states(each, sentence)), None):
        return passed(claim, line.text).but(
            dismiss="The sources have this very statement." if claim.suspicion else None
        )
    if claim.may_be_no_fact and _is_a_courtesy(claim.quote):
        return Verdict(claim_id=claim.id, verdict="NO_FACT", why="It is a courtesy or a question.")
    if line := nearest(claim, lines):
        actual = next((new for old, new in _swaps(sentence, line.text) if old in claim.quote), None)
        if actual or bool(_NEGATION.search(sentence)) != bool(_NEGATION.search(line.text)):
            return _failed(claim, line, actual)
    is_heading = re.search(rf"^#+ +{re.escape(claim.quote)}", draft, re.MULTILINE)
    if claim.may_be_no_fact and is_heading and len(sentence.split()) <= _MAX_TITLE_WORDS:
        return Verdict(claim_id=claim.id, verdict="NO_FACT", why="It is a title.")
    return unverifiable(claim)


def passed(claim: OpenClaim, quote: str) -> Verdict:
    return Verdict(claim_id=claim.id, verdict="PASS", quotes=(quote,))


def unverifiable(claim: OpenClaim) -> Verdict:
    return Verdict(
        claim_id=claim.id,
        verdict="UNVERIFIABLE",
        tried="A search of the sources for each of its words.",
        why="No line states it in the same words.",
        next_step="Ask whoever owns this fact.",
    )


def _failed(claim: OpenClaim, line: SourceLine, actual: str | None) -> Verdict:
    why = "The source says otherwise."
    return Verdict(claim_id=claim.id, verdict="FAIL", quotes=(line.text,), actual=actual, why=why)


def _wording(text: str) -> list[str]:
    shown = plain(text.replace("](", "] (").removeprefix("!"))  # with the addresses of links and images
    tokens = _TOKEN_OR_SIGN.findall(_SAYS_NOTHING.sub(" ", shown).casefold())
    return [each.removesuffix("s") if each.isalpha() and len(each) > 3 else each for each in tokens]


def _states(line: SourceLine, sentence: str) -> bool:
    """Whether a sentence of the line has the same words in the same order."""
    if not (ours := _wording(sentence)):
        return False
    if line.fields:
        return _is_read_out(ours, line.fields)
    said = [line.text, *(part for each in outline(line.text).sentences for part in each.text.split("; "))]
    if line.number is None:  # a tool may put a label before its answer
        said += [each.partition(": ")[2] for each in said]
    return any(
        theirs[: len(ours)] == ours and _ADDS_NO_CONDITION.fullmatch(" ".join(theirs[len(ours) :]))
        for theirs in map(_wording, said)
    )


def _is_read_out(ours: Sequence[str], fields: Sequence[tuple[str, str]]) -> bool:
    """Whether the words are values of one record, each whole, and led by no key but its own."""
    keys = {word for key, _ in fields for word in _wording(" ".join(words(key)))}

    def spelt(tokens: Sequence[str]) -> str:
        return "".join(f"{each} " for each in tokens if each in keys or each not in FILLER)

    pairs = [(_wording(" ".join(words(key))), spelt(_wording(value))) for key, value in fields]
    forms = [f"(?:(?:{'|'.join(map(re.escape, key))}) )*{re.escape(value)}" for key, value in pairs if value]
    return bool(forms) and re.fullmatch(f"(?:{'|'.join(forms)})+", spelt(ours)) is not None


def _is_a_courtesy(text: str) -> bool:
    said = Statement(re.sub(r"\[[^\[\]]*\]", "", text).strip())
    is_remark = said.text.endswith("?") or (_FOUND_NOTHING.match(said.text) and not re.search("[,;:]", said.text[8:]))
    return not said.facts and bool(is_remark or stems(said.text) <= _COURTESY)


def _swaps(said: str, source: str) -> Iterator[tuple[str, str]]:
    """Words of `said` that the source lacks, and what the source has in their place."""
    theirs = _TOKEN.findall(source)
    our_numbers = [each for each in _TOKEN.findall(said) if each[0].isdigit()]
    their_numbers = [each for each in theirs if each[0].isdigit() and each not in our_numbers]
    yield from zip((each for each in our_numbers if each not in theirs), their_numbers, strict=False)
    their_keys = [_key(each) for each in theirs]
    for ours in map(_TOKEN.findall, said.split(", ")):
        our_keys = [_key(each) for each in ours]
        for change, at, end, their_at, their_end in SequenceMatcher(None, our_keys, their_keys, False).get_opcodes():
            size, their_size = end - at, their_end - their_at
            is_in_place = size == their_size == 1 or (at > 0 and size <= their_size and end == len(ours))
            if change == "replace" and is_in_place and stems(ours[at]) and our_keys[at] not in their_keys:
                yield ours[at], " ".join(theirs[their_at : their_at + size])


def _key(token: str) -> str:
    return token.casefold()[:4] if token.isalpha() and not looks_like_code(token) else token


class _SourceField(NamedTuple):
    """A value under a field's name, as in "Total: $20" or "order A-1"."""

    value: str
    line: SourceLine
    fit: tuple[int, int]
    """How many words of the label the field's name has, and minus how many it lacks."""


def _name(path: str) -> str:
    return " ".join(words(next((step for step in reversed(path.split(".")) if not step.isdecimal()), "value")))


def _cells(path: str, lines: Sequence[SourceLine]) -> list[_SourceField]:
    wanted, cells = stems(_name(path)), []
    for line in lines:
        for label, value in line.fields or (_labelled(each, wanted) for each in _CELL_END.split(plain(line.text))):
            if (shared := wanted & stems(label)) and (value := value.strip().removesuffix(".")):
                cells.append(_SourceField(value, line, (len(shared), -len(stems(label) - stems(path)))))
    best = max((each.fit for each in cells), default=None)
    return [each for each in cells if each.fit == best]


def _labelled(cell: str, wanted: set[str]) -> tuple[str, str]:
    if ": " in cell:
        return cell.partition(": ")[::2]
    end = max((word.end() for word in re.finditer(r"(?<!\S)\w+(?= )", cell) if stems(word[0]) & wanted), default=0)
    return cell[:end], cell[end:].removeprefix(" is ")


def _gives(cell: _SourceField, leaf: Sentence) -> bool:
    ours, theirs = statement_of_field(leaf.text, leaf), Statement(cell.value, opens_sentence=False)
    if ours.facts and all(fact.value for fact in ours.facts) and not ours.other_words:
        quoted, is_all = Quoted([cell.value]), len(theirs.facts) == len(ours.facts) and not theirs.other_words
        return is_all and all(quoted.holds(fact, ours) for fact in ours.facts)
    given = _BOOLEANS.get(theirs.text.lower(), theirs.text) if leaf.text in _BOOLEANS.values() else theirs.text
    return ours.text.replace("_", " ").casefold() == given.replace("_", " ").casefold()


def _judged_field(claim: OpenClaim, draft: str, lines: Sequence[SourceLine]) -> Verdict:
    path = claim.path or ""
    record: Mapping[str, Sentence] = {
        path_of(leaf): leaf
        for leaf in outline_of_fields(draft).sentences
        if path_of(leaf).rpartition(".")[0] == path.rpartition(".")[0]
    }
    # Where several records have this field, the one that has most of the draft's other values is meant.
    others = [
        {cell.line for cell in _cells(name, lines) if _gives(cell, leaf)}
        for name, leaf in record.items()
        if name != path
    ]

    def kinship(cell: _SourceField) -> tuple[int, int]:
        in_origin = sum(any(line.origin == cell.line.origin for line in each) for each in others)
        return sum(cell.line in each for each in others), in_origin

    cells = _cells(path, lines)
    closest = max(map(kinship, cells), default=None)
    cells = [each for each in cells if kinship(each) == closest]
    agree = [_gives(each, record[path]) for each in cells]
    if cells and all(agree):
        steps = [Step(draft=claim.quote, means=cells[0].value)] * (claim.quote in _BOOLEANS.values())
        dismissal = "The sources give this value under this name." if claim.suspicion else None
        return passed(claim, cells[0].line.text).but(steps=tuple(steps), dismiss=dismissal)
    if cells and not any(agree) and not cells[0].fit[1]:
        return _failed(claim, cells[0].line, cells[0].value)
    return unverifiable(claim)
