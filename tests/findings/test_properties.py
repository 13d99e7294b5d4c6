from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate.findings import Ledger, pod_suffix

TIERS = ["low", "medium", "high", "critical"]
WHY = "Billing exports no metrics, and its log is the record of each charge."
GATING = {"rate": lambda rate: rate > 0}
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)

entry = st.fixed_dictionaries(
    {
        "source": st.sampled_from(["metrics", "alerts", "logs", "traces"]),
        "subject": st.sampled_from(["cart", "cart-0", "Cart", "mail", "search"]),
        "severity": st.sampled_from(TIERS),
        "justification": st.sampled_from([None, "Bad.", WHY]),
    }
)
entries = st.one_of(st.lists(entry, max_size=8), st.lists(entry, min_size=25, max_size=35)).map(
    lambda listed: [{**each, "observation": f"n{n}"} for n, each in enumerate(listed)]
)


def filled(listed):
    ledger = Ledger(GATING, normalisers=[pod_suffix()], upstreams={"prometheus": ["metrics", "alerts"]})
    for each in listed:
        ledger.record(**each, evidence={"rate": 1})
    return ledger


def by_observation(ledger):
    names = {each.id: each.observation for each in ledger.findings}
    return {
        each.observation: (each.enforced, each.standing, each.reason, [names[name] for name in each.corroborated_by])
        for each in ledger.grade()
    }


@seeded
@given(entries, st.randoms(use_true_random=False))
def test_grading_does_not_depend_on_order(listed, random):
    assert by_observation(filled(random.sample(listed, len(listed)))) == by_observation(filled(listed))


@seeded
@given(entries)
def test_grading_never_raises_a_tier_and_never_loses_a_finding(listed):
    graded = filled(listed).grade()
    assert all(TIERS.index(each.enforced) <= TIERS.index(each.claimed) for each in graded)
    assert sorted((each.observation, each.claimed) for each in graded) == sorted(
        (each["observation"], each["severity"]) for each in listed
    )


@seeded
@given(entries)
def test_grading_agrees_with_comparing_every_pair(listed):
    def origin(finding):
        return finding.source.replace("alerts", "metrics")

    graded = filled(listed).grade()
    for each in (each for each in graded if each.claimed in ("high", "critical")):
        siblings = {
            other.id
            for other in graded
            if other.subject[:4].lower() == each.subject[:4].lower() and origin(other) != origin(each)
        }
        alone = "single_source" if each.justification == WHY else "downgraded"
        assert each.standing == ("corroborated" if siblings else alone)
        assert each.corroborations == len(siblings)
        assert len(siblings & set(each.corroborated_by)) == len(each.corroborated_by) == min(len(siblings), 10)


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@seeded
@given(entries, st.dictionaries(st.text(), scalars | st.lists(scalars, max_size=3), max_size=3), st.text())
def test_a_ledger_round_trips(listed, evidence, text):
    ledger = filled(listed)
    ledger.record(source="logs", subject=f"a{text}", observation=f"a{text}", severity="low", evidence=evidence)
    loaded = Ledger.from_json(ledger.to_json(), GATING)
    assert loaded.report() == ledger.report()
    assert loaded.to_json() == ledger.to_json()
