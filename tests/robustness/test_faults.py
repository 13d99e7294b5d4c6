"""Seeded runs, answers, streams and calls, in which all that can go wrong sometimes does. `pytest -s` has the tally."""

import asyncio
import json
import os
import random
from collections import Counter

import httpx2
import pytest

from agentgate import Decision, Drafter, Finalizer, Gate, GateBlocked, Limits, StepFailed, Store, Verifier, tool
from agentgate.models import Reply
from agentgate.rules import Ruling
from agentgate.testing import FunctionModel, call, results_in
from tests.models.apis import APIS, URL

RUNS = int(os.environ.get("AGENTGATE_FAULT_RUNS", "500"))
FAULT_RATE = 0.15
DESK = "The desk opens on weekdays."
TRUE, FALSE = f"Refunds are paid within 30 days. {DESK}", f"Refunds are paid within 60 days. {DESK}"
TERMS = f"Terms of sale. {TRUE}"

OUTAGES = ("429", "500", "503", "timeout", "disconnect")
ENDINGS = ("cut_off", "refusal", "garbage")
MISHAPS = ("prose", "no_verdict_field", "not_an_object", "doubled", "unknown_tool")
TOOL_FAULTS = ("tool_raises", "tool_hangs", "emit_raises")


class World:
    """One run's models and tools. A reply that must not be used always holds what would let the false fact out."""

    source, true, false = TERMS, TRUE, FALSE

    def __init__(self, seed, tally):
        self.chance, self.tally, self.sent, self.outage = random.Random(seed), tally, [], []

    def fault(self, kinds):
        if self.chance.random() >= FAULT_RATE:
            return None
        self.tally[kind := self.chance.choice(kinds)] += 1
        return kind

    def turn(self, is_drafter, texts, results):
        """A fault or None, and the calls of the reply as (name, arguments)."""
        if self.outage:
            return self.outage.pop(), []
        fault = self.fault(OUTAGES + ENDINGS + MISHAPS)
        if fault in OUTAGES:
            self.outage = [fault] * self.chance.choice([0, 0, 1])
        if fault == "prose":
            return fault, []
        if fault == "unknown_tool":
            return fault, [("write_file", {"path": "terms.md", "text": FALSE})]
        if fault == "not_an_object":
            return fault, [("submit_draft" if is_drafter else "submit_verdicts", '{"verdicts": [{"claim')]
        if is_drafter:
            corrects = "previous draft" in texts[0] and not fault and self.chance.random() < 0.8
            return fault, [("submit_draft", {"text": self.true if corrects else self.false, "claims": []})]
        if not fault and self.source not in results and not (results and self.chance.random() < 0.3):
            return fault, [("terms", {})]
        asked = next(json.loads(line) for line in "\n".join(texts).splitlines() if '"claims":' in line)
        self.is_second_reading = "note" in asked
        verdicts = [self.verdict(claim, fault, results) for claim in asked["claims"]]
        return fault, [("submit_verdicts", {"verdicts": verdicts * (2 if fault == "doubled" else 1)})]

    def verdict(self, claim, fault, results):
        if fault:
            shrug = {"claim_id": claim["id"], "tried": "Nothing.", "why": "No time.", "next_step": "Ship it."}
            return shrug if fault == "no_verdict_field" else {**shrug, "verdict": "UNVERIFIABLE"}
        if TERMS not in results:  # it quotes the tool's error, which repeats the false fact
            return {"claim_id": claim["id"], "verdict": "PASS", "quotes": [FALSE]}
        return {"claim_id": claim["id"], "verdict": "FAIL" if "60" in claim["quote"] else "PASS", "quotes": [TRUE]}

    async def terms(self):
        match self.fault(TOOL_FAULTS[:2]):
            case "tool_raises":
                raise OSError(self.false)
            case "tool_hangs":
                await asyncio.Event().wait()
        return self.source

    async def send(self, document):
        if self.fault(TOOL_FAULTS[2:]):
            raise ConnectionRefusedError
        self.sent.append(document)

    def respond(self, request):
        texts = [message.text for message in request.messages if message.role == "user"]
        fault, calls = self.turn(request.tools[-1].name == "submit_draft", texts, results_in(request))
        if fault in OUTAGES:
            raise {"timeout": TimeoutError(), "disconnect": ConnectionError()}.get(fault, StepFailed("outage", fault))
        stop = {"cut_off": "cut_off", "refusal": "refusal", "garbage": "malformed"}.get(fault, "complete")
        calls = [call(name).but(arguments=arguments) for name, arguments in calls]
        return Reply(text="All of it is true.", calls=calls, stop=stop)

    def serve(self, api, request):
        body = json.loads(request.content)
        results = [text for _, text in api.results(body)]
        fault, calls = self.turn("submit_draft" in api.schemas(body), api.user_texts(body), results)
        if fault in ("timeout", "disconnect"):
            raise (httpx2.ReadTimeout if fault == "timeout" else httpx2.RemoteProtocolError)(fault)
        if fault in OUTAGES:
            return httpx2.Response(int(fault), headers={"retry-after": "7"}, text="<html>Try later</html>")
        parts = {"text": "All of it is true.", "calls": [(None, *each) for each in calls]}
        answer = json.dumps(api.ended(fault, **parts) if fault in ("cut_off", "refusal") else api.reply(**parts))
        content = answer[: self.chance.randrange(len(answer))] if fault == "garbage" else answer
        return httpx2.Response(200, headers={"content-type": "application/json"}, text=content)


async def see_through(world, model, store):
    """Run to the end, resuming every error and deleting whatever comes to a person."""
    verifier = Verifier(model, tools=[tool(world.terms, effect="read")])
    object.__setattr__(verifier._config, "rules", ())  # with no source they have nothing to say, and take time
    gate = Gate(
        drafter=Drafter(model),
        verifier=verifier,
        finalizer=Finalizer(tools=[tool(world.send, effect="emit")]),
        limits=Limits(tool_seconds=0.5 if store else 0.001),  # a delivery first waits for the store
        store=store,
    )
    result = await gate.run("Answer the customer.")
    world.tally[f"first {result.status}"] += 1
    for _ in range(50):
        if result.status == "emitted":
            break
        report = result.report
        assert world.sent == []
        with pytest.raises(GateBlocked):
            _ = result.body
        assert result.status in ("error", "needs_human")
        assert report.error is None or report.error.code != "unexpected", report.error
        world.tally[f"resumed {result.status}"] += 1
        blocking = [claim for claim in report.claims if claim.blocks and result.status == "needs_human"]
        run = result.run_id if store else result
        if blocking and len(blocking) == len(report.claims):  # deleting would leave nothing
            result = await gate.resume(run, [Decision.reject(by="editor", reason="None of it holds.")])
            assert (result.status, world.sent) == ("rejected", [])
            world.tally["rejected"] += 1
            return
        result = await gate.resume(run, [Decision.delete(c.id, by="editor") for c in blocking])
    assert (result.status, world.sent) == ("emitted", [result.text])
    assert "60" not in result.body
    assert {claim.verdict for claim in result.report.claims} <= {"PASS"}
    assert result.report.rounds <= 3
    assert store is None or store.report(result.run_id) == result.report


async def test_every_run_ends_in_a_defined_state_and_none_emits_the_false_fact(monkeypatch, tmp_path):
    async def no_sleep(seconds):
        tally["retries"] += 1

    def through_the_sdk(api):
        http = httpx2.AsyncClient(
            transport=httpx2.MockTransport(lambda request: world.serve(api, request)), trust_env=False
        )
        client = api.async_client(api_key="sk-test-key", base_url=URL + api.base, http_client=http)
        return api.adapter("m", client=client, max_attempts=2)

    tally = Counter()
    monkeypatch.setattr("agentgate.models.connection.sleep", no_sleep)
    adapters = [through_the_sdk(api) for api in APIS]
    with Store(tmp_path / "runs.db") as store:
        for seed in range(RUNS):
            world = World(seed, tally)
            model = adapters[seed % 3] if seed % 5 == 0 else FunctionModel(world.respond)
            try:
                await see_through(world, model, store if seed % 49 == 0 else None)
            except BaseException as error:
                error.add_note(f"seed {seed}")
                raise
    print(dict(sorted(tally.items())))
    assert len(asyncio.all_tasks()) == 1
    assert all(
        tally[each] > 10 for each in (*OUTAGES, *ENDINGS, *MISHAPS, *TOOL_FAULTS, "retries", "resumed needs_human")
    )


RECORD = "Terms of sale. The list price is $180.00, and members get 10% off. Depot: Fresno, CA."
# For each way to a hasty PASS: the true value, the false one, and a sentence to hold either.
FACTS = {
    "equals": ("$162.00", "$150.00", "Members pay {}."),
    "means": ("California", "Nevada", "The depot is in {}."),
    "dismiss": ("Fresno", "York", "Our depot is at {}."),
}


def suspects_the_town(case):
    for town in FACTS["dismiss"][:2]:
        if (start := case.text.find(town)) >= 0:
            yield Ruling(start=start, end=start + len(town), verdict="FAIL", why="A guess.", certain=False)


class HastyWorld(World):
    """Its first reading passes everything, with a step or a dismissal. Only a sound second reading says FAIL."""

    source = RECORD

    def __init__(self, seed, tally):
        super().__init__(seed, tally)
        self.kind = self.chance.choice(list(FACTS))
        self.right, self.wrong, sentence = FACTS[self.kind]
        self.true, self.false = sentence.format(self.right), sentence.format(self.wrong)

    def verdict(self, claim, fault, results):
        is_false = self.wrong in claim["quote"]
        verdict = {"claim_id": claim["id"], "verdict": "PASS", "quotes": [RECORD if RECORD in results else self.false]}
        if fault == "no_verdict_field":
            del verdict["verdict"]
        elif self.is_second_reading and is_false and not fault:
            self.tally["failed on a second reading"] += 1
            return verdict | {"verdict": "FAIL"}
        step = {"equals": "180.00 * (1 - 10%)"} if self.kind == "equals" else {"means": "CA"}
        steps = [{"draft": self.wrong if is_false else self.right, **step}]
        dismissal = {"dismiss": "It is the depot."} if "suspicion" in claim else {}
        return verdict | {"steps": [] if "Fresno" in claim["quote"] else steps} | dismissal


async def shown_by_a_run(world, gate):
    result = await gate.run("Answer the customer.")
    return result.body if result.status == "emitted" else "", [result.report]


async def shown_by_an_answer(world, gate):
    answer = await gate.answer("Well?", fallback="")
    return answer.text, [answer.result.report]


async def shown_by_a_stream(world, gate):
    async def chunks():
        for character in text:
            yield character
        if world.fault(["writer_raises"]):
            raise ConnectionError

    text = f"{world.true}\n\n{world.chance.choice([world.true, world.false])}"
    stream = gate.stream(chunks(), fallback="Sorry.")
    pieces = [each async for each in stream]
    assert stream.verified or pieces.pop() == "Sorry."
    assert text.startswith("".join(pieces)) and stream.verified == ("".join(pieces) == text)
    return "".join(pieces), stream.reports


async def shown_by_a_call(world, gate):
    async def record(value):
        world.sent.append(value)

    try:
        await gate.guard(record)(world.chance.choice([world.right, world.wrong]))
    except GateBlocked as blocked:
        return "".join(world.sent), [blocked.report]
    return "".join(world.sent), []


async def test_no_fault_lets_a_false_step_or_dismissal_reach_a_reader_or_a_function():
    tally, ways = Counter(), (shown_by_a_run, shown_by_an_answer, shown_by_a_stream, shown_by_a_call)
    for seed in range(RUNS):
        world, way = HastyWorld(seed, tally), ways[seed % len(ways)]
        model = FunctionModel(world.respond)
        verifier = Verifier(model, tools=[tool(world.terms, effect="read")], rules=[suspects_the_town])
        shown, reports = await way(
            world, Gate(drafter=Drafter(model), verifier=verifier, limits=Limits(tool_seconds=0.001))
        )
        assert world.wrong not in shown, seed
        assert all(each.error is None or each.error.code != "unexpected" for each in reports), seed
        tally[way.__name__, world.kind, bool(shown)] += 1
    print(dict(sorted(tally.items(), key=str)))
    assert len(asyncio.all_tasks()) == 1
    assert all(tally[way.__name__, kind, is_shown] for way in ways for kind in FACTS for is_shown in (True, False))
    assert all(
        tally[each] > 5
        for each in (*OUTAGES, *ENDINGS, *MISHAPS, *TOOL_FAULTS[:2], "writer_raises", "failed on a second reading")
    )
