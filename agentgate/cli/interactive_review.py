"""Walks a person at a terminal through what blocks a run. It only asks: nothing is recorded until they confirm."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping

from agentgate import Claim, Decision
from agentgate.checks import CheckResult
from agentgate.core.review import SIGN_OFF
from agentgate.machine import State
from agentgate.render import printable
from agentgate.render.entries import check_entries, claim_entry
from agentgate.render.text import shortened, some
from agentgate.text.blocks import outline
from agentgate.text.outline import Outline

_LABEL_WIDTH = 10
_CONTEXT_CHARS, _EVIDENCE_CHARS = 400, 600
_BOLD, _DIM, _RED = "1", "2", "1;31"
_ALWAYS = {"v": "view the draft", "n": "new draft", "x": "reject the run", "q": "quit"}

Answer = list[Decision] | str
"""Decisions, or the name of a file with a new draft. Empty if the person quit."""


class _Ended(Exception):
    """An answer that settles the whole walk."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


class InteractiveReview:
    def __init__(self, by: str | None) -> None:
        self._by = (by or "").strip()
        self._reason = ""

    def through(self, state: State) -> Answer:
        _say(f"\nRun {state.start.run_id}, draft {state.current.draft_hash[:12]}, after {some(state.rounds, 'round')}.")
        try:
            self._by = self._by or _ask("Your name")
            decisions = list(self._deliveries(state) if state.unknown_deliveries else self._blockers(state))
            return decisions if decisions and _confirmed(decisions) else []
        except _Ended as ended:
            return ended.answer
        except EOFError:
            _say("")
            return []

    def _deliveries(self, state: State) -> Iterator[Decision]:
        for tool in state.unknown_deliveries:
            _heading(f"It is unknown whether the emit tool {tool} ran")
            _say("It began, and then failed or never reported back. Look at the place to which it delivers.")
            if self._choose(state, {"d": "delivered", "a": "again (it did not deliver)"}) == "d":
                yield Decision.delivered(tool, by=self._by)
            else:
                yield Decision.deliver_again(tool, by=self._by)

    def _blockers(self, state: State) -> list[Decision]:
        current = state.current
        if current.redactions:
            for check in current.redactions:
                _show_check(check, "")
            _say("The draft held confidential content and was masked. Only a new draft can go on.")
            self._choose(state, {})
        checks = [check for check in current.blocking_checks if check.name != SIGN_OFF]
        claims, shape = current.blocking_claims, outline(current.draft.text, state.start.document_path)
        total = len(claims) + len(checks)
        if not total:
            asked = current.results[SIGN_OFF].asked_of
            _heading("Nothing else blocks. This draft needs a sign-off" + (f" from {asked}" if asked else ""))
            _show_draft(state)
            self._choose(state, {"s": "sign off"})
            return [Decision.sign_off(by=self._by)]
        decided: list[tuple[Claim, Decision]] = []
        for number, claim in enumerate(claims, 1):
            if any(_rewrites(decision, other, claim, shape) for other, decision in decided):
                _say(f"\n{number} of {total}  {claim.id} is in text that you have just changed.", _DIM)
                continue
            _show_claim(claim, state, shape, f"{number} of {total}  ")
            if decision := self._on_claim(state, claim):
                decided = [pair for pair in decided if not _rewrites(decision, claim, pair[0], shape)]
                decided.append((claim, decision))
        decisions = [decision for _, decision in decided]
        for number, check in enumerate(checks, len(claims) + 1):
            _show_check(check, f"{number} of {total}  ")
            if self._choose(state, {**({"k": "keep"} if check.keepable else {}), "s": "skip"}) == "k":
                decisions.append(self._keep(check.name))
        return decisions

    def _on_claim(self, state: State, claim: Claim) -> Decision | None:
        match self._choose(state, {"d": "delete the sentence", "r": "replace", "k": "keep", "s": "skip"}):
            case "d":
                return Decision.delete(claim.id, by=self._by)
            case "r":
                text = _ask(f"In place of “{shortened(printable(claim.quote), 60)}”")
                return Decision.replace(claim.id, text, by=self._by)
            case "k":
                return self._keep(claim.id)
        return None

    def _keep(self, target: str) -> Decision:
        same = " (Enter for the same as before)" if self._reason else ""
        self._reason = _ask(f"Your reason, which the footer will show{same}", optional=bool(same)) or self._reason
        return Decision.keep(target, by=self._by, reason=self._reason)

    def _choose(self, state: State, own: Mapping[str, str]) -> str:
        """One of `own`. The choices that every question has are dealt with here."""
        always = {key: name for key, name in _ALWAYS.items() if key != "n" or not state.deliveries}
        while True:
            _say("")
            for choices in filter(None, (own, always)):
                _say("  ".join(f"[{key}] {name}" for key, name in choices.items()), "" if choices is own else _DIM)
            typed = _ask("Choose").lower()
            names = {word: key for key, name in {**always, **own}.items() for word in (key, name.split()[0])}
            key = names.get(typed)
            if key in own:
                return str(key)
            if key == "v":
                _show_draft(state)
            elif key == "n":
                raise _Ended(os.path.expanduser(_ask("The new draft's file")))
            elif key == "q":
                raise _Ended([])
            elif key == "x":
                rejection = [Decision.reject(by=self._by, reason=_ask("Why (optional)", optional=True) or None)]
                if _confirmed(rejection):
                    raise _Ended(rejection)


def _rewrites(decision: Decision, about: Claim, claim: Claim, shape: Outline) -> bool:
    """Whether a decision on one claim changes the words of another."""
    start, end = about.start, about.end
    if decision.action == "delete":
        sentence = shape.sentence_at(start)
        start, end = min(start, sentence.start), max(end, sentence.end)
    return decision.action != "keep" and start < claim.end and claim.start < end


def _show_claim(claim: Claim, state: State, shape: Outline, lead: str) -> None:
    entry, sentence, text = claim_entry(claim), shape.sentence_at(claim.start), shape.text
    _heading(f"{lead}{entry.title}  {claim.id}  {claim.location or f'line {claim.line}'}")
    before = text[max(sentence.start, claim.start - _CONTEXT_CHARS) : claim.start]
    after = text[claim.end : min(sentence.end, claim.end + _CONTEXT_CHARS)]
    _field("Section", claim.section)
    _field("Sentence", f"{before}»{claim.quote}«{after}", _BOLD)
    _field("Source", claim.actual)
    for label, remark in entry.remarks:
        _field(label.capitalize(), remark)
    for each in claim.evidence:
        _field("Evidence", f"{each.locator}: {shortened(each.quote, _EVIDENCE_CHARS)}")
    for number, line in enumerate(_history(claim, state)):
        _field("" if number else "History", line)


def _history(claim: Claim, state: State) -> Iterator[str]:
    """What stood in the claim's place in each earlier draft, and failed."""
    for old in state.drafts[:-1]:
        same = [each for each in old.claims if each.id == claim.id]
        for each in same or [each for each in old.blocking_claims if (each.line, each.column) == _place(claim)]:
            when = "a person's edit" if old.by_person else f"round {old.round}"
            yield f"{when}: {each.verdict}, " + ("the same words" if same else f"“{shortened(each.quote, 200)}”")


def _place(claim: Claim) -> tuple[int, int]:
    return claim.line, claim.column


def _show_check(check: CheckResult, lead: str) -> None:
    _heading(f"{lead}The check {check.name} failed")
    for entry in check_entries(check):
        _field(f"Line {entry.line}" if entry.line else "Text", entry.quote, _BOLD)
        for label, remark in entry.remarks:
            _field(label.capitalize(), remark)


def _show_draft(state: State) -> None:
    _say("")
    for number, line in enumerate(printable(state.current.draft.text, keep_lines=True).rstrip("\n").split("\n"), 1):
        print(f"{number:4} │ {line}", file=sys.stderr)


def _confirmed(decisions: list[Decision]) -> bool:
    _say("")
    for each in decisions:
        words = f"{each.action.replace('_', ' ')} {each.target or ''}".strip()
        _field("", f"{words}: {detail}" if (detail := each.text or each.reason) else words)
    while (typed := _ask(f"Record this as {decisions[0].by}? [y/n]").lower()) not in ("y", "yes", "n", "no"):
        pass
    return typed.startswith("y")


def _ask(question: str, *, optional: bool = False) -> str:
    while True:
        print(f"{printable(question)}: ", end="", file=sys.stderr, flush=True)
        if (answer := input().strip()) or optional:
            return answer


def _heading(text: str) -> None:
    _say(f"\n{text}", _RED)


def _field(label: str, text: str | None, style: str = "") -> None:
    width = max(shutil.get_terminal_size().columns - _LABEL_WIDTH - 3, 20)
    for number, line in enumerate(textwrap.wrap(printable(text or ""), width, break_on_hyphens=False)):
        print(f"  {'' if number else label:{_LABEL_WIDTH}}{_painted(line, style)}", file=sys.stderr)


def _say(text: str, style: str = "") -> None:
    print(_painted(printable(text, keep_lines=True), style), file=sys.stderr)


def _painted(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and not os.environ.get("NO_COLOR") else text
