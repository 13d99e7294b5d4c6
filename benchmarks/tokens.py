"""How much of a real plan reaches a model: the corrector drafts, and a stand-in verifier counts what it is sent."""

from collections import Counter

from agentgate import Drafter, Folder, Gate, Verifier
from agentgate.testing import FunctionModel, call, claims_in
from benchmarks.processes import PLAN, package


def measure():
    rounds, claims, characters = [], Counter(), Counter()

    def decline(request):
        asked = claims_in(request)
        claims[rounds[-1]] += len(asked)
        characters[rounds[-1]] += len(request.model_dump_json())
        notes = {"verdict": "UNVERIFIABLE", "tried": "nothing", "why": "a stand-in", "next_step": "use a model"}
        return [call("submit_verdicts", verdicts=[{"claim_id": claim.id, **notes} for claim in asked])]

    source, plan = [Folder(package())], PLAN
    verifier = Verifier(FunctionModel(decline), sources=source)
    gate = Gate(
        drafter=Drafter.corrector(), verifier=verifier, max_rounds=2, on_progress=lambda step: rounds.append(step.round)
    )
    first = gate.run_sync(draft=plan).report.history[0]
    by_rule = sum(claim.judged_by == "rule" for claim in Verifier(sources=source).check_sync(plan).claims)
    if not first.blocking:
        raise RuntimeError("Round 1 should have found errors.")
    return {
        "round 1": {
            "settled_by_rule": by_rule,
            "sent_to_model": claims[1],
            "share_with_no_model": by_rule / (by_rule + claims[1]),
            "characters_sent": characters[1],
        },
        "round 2": {
            "sent_to_model": claims[2],
            "characters_sent": characters[2],
            "claims / round 1": claims[2] / claims[1],
            "characters / round 1": characters[2] / characters[1],
        },
    }
