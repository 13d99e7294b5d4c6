"""A brief that compares policies, makes recommendations, and is stopped on its way."""

import pytest

from agentgate import Decision, Document, Documents, Drafter, Gate, Store, Verifier, checks
from agentgate.core.events import Decided
from agentgate.machine import replay
from agentgate.testing import FunctionModel, call, claims_in, honest_verifier

POLICIES = Documents(
    {
        "old.md": Document("The allowance is 300 EUR.", id="POL-23", superseded_by="POL-2"),
        "new.md": Document("The allowance is 500 EUR.\nParcels ship from Leeds.", id="POL-2"),
    }
)
KEEP = Decision.keep("legal", by="ana", reason="Cleared.")


def says(verdict, **fields):
    def turn(request):
        verdicts = [{"claim_id": each.id, "verdict": verdict, **fields} for each in claims_in(request)]
        return call("submit_verdicts", verdicts=verdicts)

    return FunctionModel(turn)


def failed(draft, model=None, *given):
    report = Gate(verifier=Verifier(model, sources=[POLICIES]), checks=given).check_sync(draft)
    assert report.error is None
    return {each.name for each in report.checks if each.status == "failed"}


@pytest.mark.parametrize(
    ("draft", "stops"),
    [
        ("It rose from 300 EUR [POL-23] to 500 EUR [POL-2].", False),
        ("It was 300 EUR and is 500 EUR [POL-23; POL-2].", False),
        ("It was 300 EUR [1] and is 500 EUR [2].\n\n## References\n\n[1] POL-23\n\n[2] POL-2\n", False),
        ("It is 300 EUR [POL-23]. Parcels ship from Leeds [POL-2].", True),
        ("It is 300 EUR, unlike before [POL-23].", True),
    ],
)
def test_an_old_policy_may_be_cited_with_its_successor(draft, stops):
    assert ("not_superseded" in failed(draft)) == stops


def test_a_draft_does_not_rest_on_what_refutes_it():
    assert not failed("It used to be 200 EUR.", says("FAIL", why="It was 300.", lines=["old.md:1"]))


def own(words):
    return says("PASS", lines=["new.md:1"], steps=[{"draft": words, "own": True}])


@pytest.mark.parametrize(
    ("draft", "model", "needs_one"),
    [
        ("We recommend a review in 6 months.", says("NO_FACT", why="A recommendation."), False),
        ("The risk is that managers must say no.", says("NO_FACT"), False),
        ("There is an allowance, so review it in 6 months.", own("review it in 6 months"), False),
        ("The allowance is 500 EUR, so review it in 6 months.", own("review it in 6 months"), True),
        ("We recommend a review in 6 months.", says("NO_FACT"), True),
        ("We recommend a review in 6 months.", None, True),
    ],
)
def test_the_writers_own_words_need_no_citation(draft, model, needs_one):
    assert ("key_claims_cited" in failed(draft, model, checks.key_claims_cited())) == needs_one


@checks.check(severity="stop_ship")
def legal(draft):
    return [draft.problem("Legal must see this.", "Thanks")] * draft.text.count("Thanks")


def stopped(second="Parcels ship from Leeds. Thanks!", **options):
    drafter = Drafter.from_function(lambda brief: "Parcels ship from York. Thanks!" if brief.round == 1 else second)
    gate = Gate(drafter=drafter, verifier=Verifier(honest_verifier(), sources=[POLICIES]), checks=[legal], **options)
    return gate, gate.run_sync("Write.")


def test_after_a_kept_stop_the_drafter_mends_the_rest():
    gate, waiting = stopped()
    result = gate.resume_sync(waiting, [KEEP])
    assert (result.status, result.report.rounds, result.body) == ("emitted", 2, "Parcels ship from Leeds. Thanks!")
    assert "Cleared." in result.footer


@pytest.mark.parametrize(
    ("options", "rounds"),
    [({"max_rounds": 1}, 1), ({"second": "Parcels ship from Leeds. Thanks! Thanks!"}, 2)],
)
def test_the_cap_and_a_problem_that_nobody_kept_come_back_to_the_person(options, rounds):
    gate, waiting = stopped(**options)
    result = gate.resume_sync(waiting, [KEEP])
    assert (result.status, result.report.rounds) == ("needs_human", rounds)


def test_a_keep_that_an_earlier_release_logged_still_comes_back_to_the_person(tmp_path):
    store = Store(tmp_path / "runs.db")
    gate, waiting = stopped(store=store)
    gate.resume_sync(waiting, [KEEP])
    log = list(store.events(waiting.run_id))
    end = [at for at, event in enumerate(log) if event.kind == "verified"][1] + 1
    old = [Decided(**e.model_dump(exclude={"to_drafter"})) if e.kind == "decided" else e for e in log[:end]]
    assert (replay(log[:end]).phase, replay(old).phase) == ("draft", "needs_human")
