import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def printed(name, capsys):
    """For each scenario: its status, its rounds, and the checks that it names."""
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    scenarios = re.findall(r"(?m)^(.+): (\w+), decision \w+, after round (\d)\n((?:  .*\n)*)", capsys.readouterr().out)
    return {title: (status, int(rounds), notes) for title, status, rounds, notes in scenarios}


def assert_stopped(outcomes, expected):
    assert outcomes.keys() == expected.keys()
    for title, check in expected.items():
        status, rounds, notes = outcomes[title]
        assert (status, rounds) == ("needs_human", 1) and re.search(rf"{check}(?: \(stop_ship\))?:", notes), title


def test_the_policy_brief(capsys):
    outcomes = printed("policy_brief.py", capsys)
    status, rounds, notes = outcomes.pop("a missing section, then a stale source")
    assert (status, rounds) == ("emitted", 2) and "required_sections" in notes and "not_stale (warning)" in notes
    expected = {
        "an uncited key claim": "key_claims_cited",
        "an unresolved citation": "citations",
        "confidential content": "confidential",
        "a superseded policy": "not_superseded",
    }
    assert_stopped(outcomes, expected)


def test_the_training_module(capsys):
    outcomes = printed("training_module.py", capsys)
    assert outcomes.pop("with the approval")[0] == "emitted"
    expected = {
        "an objective without practice": "covers",
        "an objective without assessment": "covers",
        "a wrong policy version": "policy_version",
        "an image without alt text": "accessible",
        "a skipped heading level": "accessible",
        "a missing approval": "sign_off",
    }
    assert_stopped(outcomes, expected)
