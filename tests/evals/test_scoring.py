import json

import pytest

from agentgate import InputError, StepFailed, Usage, Verifier, evals
from agentgate.cli import main
from agentgate.testing import FunctionModel, call, claims_in, honest_verifier

SOURCE = "Backups run weekly.\nParcels ship from Leeds.\n"
ROWS = [
    {"id": "a", "source": SOURCE, "claim": "Backups run weekly.", "supported": True},
    {"id": "b", "source": "Backups run weekly.", "claim": "Backups run weekly.", "supported": True},
    {"id": "c", "source": SOURCE, "claim": "Backups run daily.", "supported": False},
    {"id": "d", "source": SOURCE, "claim": "Backups run weekly. Parcels ship from York.", "supported": False},
]


def always_pass(request):
    if len(request.messages) == 2:
        return [call("read_file", path="source.txt")]
    quote = request.messages[3].results[0].text.partition("\n")[2]
    verdicts = [{"claim_id": each.id, "verdict": "PASS", "quotes": [quote]} for each in claims_in(request)]
    return [call("submit_verdicts", verdicts=verdicts)]


def down(request):
    raise StepFailed("outage", "The server is down.")


@pytest.fixture
def golden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = {"honest": honest_verifier(), "lax": FunctionModel(always_pass), "down": FunctionModel(down)}
    monkeypatch.setattr("agentgate.agents.verifier.resolve_model", lambda name: models.get(name, name))
    (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    return tmp_path / "golden.jsonl"


def test_code_stops_some_of_what_a_lax_model_passes(golden):
    card = evals.score_verifier_sync(Verifier("lax"), evals.read_golden_set(golden))
    assert [each.result for each in card.outcomes] == ["passed", "passed", "passed", "stopped"]
    assert (card.false_passes, card.false_fails, card.balanced_accuracy) == (1, 0, 0.75)


def test_tokens_are_summed(golden):
    class Metered:
        async def respond(self, request):
            return (await honest_verifier().respond(request)).but(usage=Usage(input_tokens=10, output_tokens=1))

    usage = evals.score_verifier_sync(Verifier(Metered()), evals.read_golden_set(golden)).usage
    assert usage.input_tokens == 10 * usage.output_tokens == 10 * usage.model_calls > 0


def test_an_error_is_no_verdict_and_an_outage_ends_early(golden):
    card = evals.score_verifier_sync(Verifier("down"), evals.read_golden_set(golden) * 10, concurrency=1)
    assert (card.errors, card.false_fails, card.false_passes, card.balanced_accuracy) == (40, 0, 0, None)
    assert sum(each.reason == "The server is down." for each in card.outcomes) == 10


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(golden, encoding):
    clean = evals.read_golden_set(golden)
    golden.write_bytes((golden.read_text().replace("\n", "\r\n") + "\r\n\r\n").encode(encoding))
    assert evals.read_golden_set(golden) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("\n{", "line 2"),
        ('{"source": "a", "claim": "b"}', "supported"),
        (json.dumps(ROWS), "one JSON object"),
    ],
)
def test_a_bad_file_names_its_cause(golden, text, cause):
    golden.write_text(text)
    with pytest.raises(InputError, match=cause):
        evals.read_golden_set(golden)


def test_the_command_sets_models_side_by_side(golden, capsys):
    assert main(["eval", str(golden), "--verifier", "honest", "--verifier", "lax"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "honest lax"
    assert {"False passes 0 (0.0%) 1 (50.0%)", "Balanced accuracy 100.0% 75.0%"} <= set(lines)


def test_the_command_prints_json_and_exits_3_on_errors(golden, capsys):
    assert (
        main(["eval", str(golden), "--verifier", "lax", "--verifier", "down", "--format", "json", "--limit", "2"]) == 3
    )
    printed = capsys.readouterr()
    lax, broken = map(json.loads, printed.out.splitlines())
    assert sorted(each["supported"] for each in lax["outcomes"]) == [False, True]
    assert (broken["errors"], broken["balanced_accuracy"]) == (2, None) and "The server is down." in printed.err


@pytest.mark.parametrize(
    "arguments",
    [["golden.jsonl"], ["gone.jsonl", "--verifier", "lax"], ["golden.jsonl", "--verifier", "lax", "--limit", "0"]],
)
def test_wrong_usage_exits_2(golden, arguments):
    assert main(["eval", *arguments]) == 2
