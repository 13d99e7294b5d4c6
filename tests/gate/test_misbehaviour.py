"""Whatever drafters, verifiers and people do, in whatever order, a standing FAIL is never emitted."""

import asyncio
import re

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agentgate import Decision, DecisionRefused, Finalizer, Gate, Limits, tool
from agentgate.models import Reply
from agentgate.testing import FunctionModel, call, claims_in, results_in
from tests.gate.kit import FALSE, TRUE, blocking, fails, logged, no_fact, passes, unverifiable, verifier

FALSEHOODS = [FALSE, "The client retries 9 times.", "Money comes back inside 60 days."]
SENTENCES = [*FALSEHOODS, TRUE, "The client retries 3 times.", "The desk opens on weekdays.", "Customers love it."]
LAYOUTS = [str, lambda text: f"- {text}", lambda text: text.replace(" ", "  "), lambda text: text[:-1] + "!"]
ANSWERS = {
    "fail": lambda claim: [fails(claim)],
    "pass": lambda claim: [passes(claim)],
    "invent": lambda claim: [passes(claim, claim.quote + " Truly.")],
    "downgrade": lambda claim: [unverifiable(claim)],
    "no_fact": lambda claim: [no_fact(claim)],
    "both": lambda claim: [passes(claim), fails(claim)],
    "skip": lambda claim: [],
}

lines = st.tuples(st.sampled_from(SENTENCES), st.sampled_from(LAYOUTS), st.sampled_from(["none", "whole", "part"]))
moods = st.lists(st.sampled_from([*ANSWERS, "fail", "pass", "pass", "downgrade"]), min_size=1, max_size=4)
accidents = st.sampled_from([None] * 5 + ["outage", "cut_off"])


def same(text):
    return re.sub(r"\W+", " ", text).strip()


class Misbehaviour(RuleBasedStateMachine):
    """The oracle knows nothing of the gate's memory: only which sentences a verifier has ever submitted FAIL on."""

    def __init__(self):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.failed, self.kept, self.sent = set(), set(), []
        send = tool(lambda document: self.sent.append(document), effect="emit", name="send")
        self.gate = Gate(
            verifier=verifier(FunctionModel(self.judge)), finalizer=Finalizer(tools=[send]), limits=Limits(batch_size=3)
        )
        self.run = self.loop.run_until_complete(self.gate.start())

    def teardown(self):
        self.loop.close()

    def judge(self, request):
        if not results_in(request):
            return [call("read_file", path="policy.md")]
        self.turns += 1
        if self.accident and self.turns > 1:
            if self.accident == "outage":
                raise ConnectionError
            return Reply(stop="cut_off")
        given = []
        for index, claim in enumerate(claims_in(request)):
            answers = ANSWERS[self.moods[(index + self.turns) % len(self.moods)]](claim)
            if any(answer["verdict"] == "FAIL" for answer in answers):
                self.failed.add(same(claim.sentence or (claim.text if claim.text != claim.quote else claim.quote)))
            given += answers
        return [call("submit_verdicts", verdicts=given)]

    def go(self, step, moods, accident):
        self.moods, self.accident, self.turns = moods, accident, 0
        self.loop.run_until_complete(step)

    @initialize(draft=st.lists(lines, min_size=1, max_size=4), moods=moods, accident=accidents)
    def begin(self, draft, moods, accident):
        self.submit(draft, moods, accident)

    @precondition(lambda self: self.run.brief)
    @rule(draft=st.lists(lines, min_size=1, max_size=4), moods=moods, accident=accidents)
    def submit(self, draft, moods, accident):
        written = [(layout(sentence), log) for sentence, layout, log in draft]
        quotes = [line if log == "whole" else line.split()[-1] for line, log in written if log != "none"]
        self.go(self.run.submit(logged("\n\n".join(line for line, _ in written), *quotes)), moods, accident)

    @rule(moods=moods, accident=accidents)
    def resume(self, moods, accident):
        self.go(self.gate.resume(self.run.result), moods, accident)

    @precondition(lambda self: self.run.result.status == "needs_human")
    @rule(pick=st.integers(0, 5), action=st.sampled_from(["keep", "delete"]), moods=moods, accident=accidents)
    def decide(self, pick, action, moods, accident):
        result = self.run.result
        claim = blocking(result)[pick % len(blocking(result))]
        if action == "keep":
            self.kept.add(same(result.report.draft.text.split("\n")[claim.line - 1]))
        decision = Decision(action=action, target=claim.id, by="reviewer", reason="So be it.")
        try:
            self.go(self.gate.resume(result, [decision]), moods, accident)
        except DecisionRefused as refusal:
            assert action == "delete" and "nothing of the draft" in str(refusal)

    @invariant()
    def nothing_that_failed_is_emitted(self):
        result = self.run.result
        assert result.report.rounds <= 3
        if result.status != "emitted":
            assert self.sent == []
            return
        assert self.sent == [result.text]
        shipped = {same(line) for line in result.body.split("\n")}
        assert not (shipped & self.failed) - self.kept
        passed = {same(claim.quote) for claim in result.report.claims if claim.verdict == "PASS"}
        assert not passed & set(map(same, FALSEHOODS))


TestMisbehaviour = Misbehaviour.TestCase
TestMisbehaviour.settings = settings(max_examples=250, stateful_step_count=10)
