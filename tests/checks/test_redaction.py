"""Keys and tokens are made here from a seed, so that none stands in the repository."""

import base64
import json
import logging
import random
import string
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate import Decision, DecisionRefused, Documents, Drafter, Gate, UsageError, Verifier, Waiver, checks
from agentgate.cli import main
from agentgate.testing import ScriptedModel, honest_verifier

BODY = base64.b64encode(random.Random(1).randbytes(199)).decode()
LINES = textwrap.wrap(BODY, 64)
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
KEY = "\n".join([BEGIN, *LINES, END])


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def leaks(text):
    return [BODY[at : at + 8] for at in range(len(BODY) - 8) if BODY[at : at + 8] in text]


PASTED = {
    "plain": KEY,
    "indented": textwrap.indent(KEY, "      "),
    "crlf": KEY.replace("\n", "\r\n"),
    "quoted": textwrap.indent(KEY, "> "),
    "commented": textwrap.indent(KEY, "// "),
    "json": json.dumps({"private_key": KEY}),
    "json twice": json.dumps(json.dumps({"private_key": KEY})),
    "escaped slashes, cut short": json.dumps(KEY.removesuffix(END)).replace("/", "\\/"),
    "one line": KEY.replace("\n", " "),
    "concatenated": " +\n".join(json.dumps(line + "\n") for line in KEY.split("\n")),
    "html": KEY.replace("\n", "<br>"),
    "long dashes": KEY.replace("-----", "—–"),
    "no end": KEY.removesuffix(END),
    "no end, indented": textwrap.indent(KEY.removesuffix(END), "  "),
    "no end, quoted": textwrap.indent(KEY.removesuffix(END), "> "),
    "no end, one line": KEY.removesuffix(END).replace("\n", " "),
    "no end, json": json.dumps(KEY.removesuffix("\n" + END)),
    "cut in a line": KEY[:110] + "...",
    "no beginning": KEY.removeprefix(BEGIN),
    "numbered": "\n".join(f"{number}: {line}" for number, line in enumerate(KEY.split("\n"), 1)),
    "encrypted, no end": "\n".join([BEGIN, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", "", *LINES]),
    "pgp": KEY.replace("RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"),
    "no armour": "MIIEowIBAAKCAQEA" + "\n".join(LINES),
    "putty": "Private-Lines: 5\n" + "\n".join(LINES),
    "two": f"{KEY.removesuffix(END)}\n{KEY}",
}


def redact(text, *extra):
    """The draft as a gate records it, and the redactions that stopped it."""
    verifier = Verifier(sources=[Documents({"notes.md": "Nothing of note."})])
    report = Gate(verifier=verifier, checks=extra).check_sync(text)
    return report.draft.text, [each for each in report.checks if each.blocks and not each.keepable]


@pytest.mark.parametrize("pasted", PASTED.values(), ids=PASTED)
def test_a_key_is_masked_however_it_was_pasted(pasted):
    text = f"Before it.\n\n{pasted}\n\nAfter it."
    masked, [result] = redact(text)
    assert not leaks(masked)
    assert (result.name, result.stops, result.keepable) == ("secrets", True, False)
    assert masked.startswith("Before it.") and masked.endswith("After it.")
    assert [len(line) for line in masked.split("\n")] == [len(line) for line in text.split("\n")]


def test_a_password_in_a_url_is_masked():
    assert (
        redact(f"postgres://app:{noise(20)}@db.corp.internal/x")[0] == f"postgres://app:{'█' * 20}@db.corp.internal/x"
    )


@pytest.mark.parametrize(
    "text",
    [
        f"The file starts with `{BEGIN}` and ends with `{END}`.",
        f"{BEGIN}\n...\n{END}",
        f"{BEGIN}\nMIIEvQ...\n{END}",
        f"{BEGIN}\n{'X' * 64}\n{END}",
        f"{BEGIN}\nYourPrivateKeyGoesHere\n{END}",
        f"Look for {BEGIN}, as https://example.org/docs/Keys/v2/formats/pem says.",
        KEY.replace("PRIVATE", "PUBLIC"),
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "sk-ant-api03-" + "your-key-here-" * 4,
        "task-" + noise(48),
        "postgres://user:password@db.corp.internal/x",
        "password: 'rapunz3l'",
        "sha512-" + BODY,
    ],
)
def test_what_manuals_show_is_no_secret(text):
    assert redact(text) == (text, [])


@settings(deadline=None)
@given(
    st.lists(st.sampled_from([BEGIN, END, LINES[0], "\n", "\r\n", " ", "\\n", "word", "ghp_" + noise(36)]), max_size=12)
)
def test_masking_keeps_every_position(pieces):
    text = "".join(pieces)
    masked = redact(text)[0]
    assert all(new == old or (new == "█" and not old.isspace()) for old, new in zip(text, masked, strict=True))


@pytest.mark.parametrize(
    ("text", "is_personal"),
    [
        ("someone@example.org", True),
        ("+44 20 7946 0958", True),
        ("(202) 555-0142", True),
        ("078-05-1120", True),
        ("4111 1111 1111 1111", True),
        ("GB82 WEST 1234 5698 7654 32", True),
        ("help@example.org", False),
        ("4111 1111 1111 1112", False),
        ("GB83 WEST 1234 5698 7654 32", False),
        ("pino@10.4.0 on 2025-03-03 at 192.168.100.200, +15%", False),
    ],
)
def test_personal_data(text, is_personal):
    masked = redact(f"See {text}.", checks.personal_data(allow=["help@example.org"]))[0]
    assert masked == "See " + ("".join(each if each == " " else "█" for each in text) if is_personal else text) + "."


@pytest.mark.parametrize("stakes", ["low", "high"])
def test_a_key_stops_the_run_and_reaches_nothing(stakes, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    model, seen = ScriptedModel(), []
    gate = Gate(
        drafter=Drafter.from_function(lambda brief: f"Deploy with:\n\n{KEY}\n"),
        verifier=Verifier(model),
        stakes=stakes,
        checks=[checks.secrets(owner="security-officer"), seen.append],
        store=tmp_path / "runs.db",
        on_progress=seen.append,
    )
    result = gate.run_sync(f"Explain {KEY}")
    report = result.report
    assert (report.status, report.decision, report.rounds, model.requests) == ("needs_human", "stop", 1, [])
    assert "security-officer" in report.next_action
    assert [(each.line, each.column) for check in report.checks if check.stops for each in check.details] == [(3, 1)]
    stored = "".join(path.read_bytes().decode("latin-1") for path in tmp_path.iterdir() if path.is_file())
    assert not leaks(report.model_dump_json() + caplog.text + repr(seen) + stored)
    with pytest.raises(DecisionRefused, match="new draft"):
        gate.resume_sync(result, [Decision.keep("secrets", by="release-manager", reason="It is a test key.")])


def test_a_new_draft_goes_on_after_redaction():
    gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(), checks=[checks.confidential("Bluebird")])
    stopped = gate.run_sync(draft="Bluebird is ready.")
    assert "Bluebird" not in stopped.report.model_dump_json()
    assert gate.resume_sync(stopped, draft="It is ready.").body == "It is ready."


def test_evidence_details_and_errors_are_masked():
    def tells(draft):
        return draft.problem("Ask about Bluebird.", "Bluebird")

    @checks.check(layer=4)
    def raises(draft):
        raise ValueError(KEY)

    verifier = Verifier(honest_verifier(), sources=[Documents({"a.md": "Parcels ship from Bluebird on weekdays."})])
    gate = Gate(verifier=verifier, checks=[checks.confidential("Bluebird"), tells, raises])
    report = gate.check_sync("Parcels ship from York on weekdays.")
    assert (report.status, report.claims[0].verdict, report.claims[0].actual) == ("error", "FAIL", None)
    assert "████████" in report.claims[0].evidence[0].quote
    assert "Bluebird" not in report.model_dump_json() and not leaks(report.model_dump_json())


def test_no_waiver_reaches_redaction():
    with pytest.raises(UsageError, match="No waiver"):
        Gate(verifier=Verifier(), waivers=[Waiver(check="secrets", by="release-manager", reason="Test keys.")])


@pytest.mark.parametrize("output", ["json", "table"])
def test_the_command_stops_on_a_key_and_prints_none_of_it(output, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "draft.md").write_text(f"# Deploy\n\n```\n{KEY}\n```\n")
    assert main(["check", "draft.md", "--source", ".", "--format", output, "--verbose"]) == 1
    printed = capsys.readouterr()
    assert not leaks(printed.out + printed.err)
    assert json.loads(printed.out)["decision"] == "stop" if output == "json" else "private key" in printed.out


def test_an_allowed_value_stops_nothing():
    text = f"SECRET_KEY = '{noise(40)}'"
    assert redact(text)[1]
    assert redact(text, checks.secrets(allow=[noise(40)])) == (text, [])
