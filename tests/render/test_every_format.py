import json
import subprocess
import sys
import unicodedata

import pytest

from agentgate import Report, UsageError
from agentgate.core.records import Failure
from agentgate.render import FORMATS, printable, render

every_format = pytest.mark.parametrize("format", FORMATS)


@every_format
def test_nothing_in_a_report_can_act_on_a_terminal(format, hostile):
    output = render([hostile], format, verbose=True)
    assert "forged" in output
    assert {each for each in output if unicodedata.category(each) in ("Cc", "Cf", "Zl", "Zp")} == {"\n"}


@every_format
def test_nothing_in_a_report_can_command_a_ci_runner(format, hostile):
    # At some width, each word comes to start a line.
    for width in range(40, 141) if format == "table" else [100]:
        output = render([hostile], format, width=width, verbose=True)
        commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
        assert "##[" not in output
        assert all(format == "github" and ",title=agentgate " in line.split("::")[1] for line in commands)


@every_format
@pytest.mark.parametrize("has_draft", [True, False])
def test_a_run_that_ended_in_error_says_so(format, has_draft, make):
    failure = Failure(code="rate_limited", message="The model answered 429.")
    report = make("All is well.", ("well", {"verdict": "PASS"}), status="error", error=failure)
    output = render([report if has_draft else report.but(draft=None, claims=())], format)
    assert "The model answered 429." in output
    assert ('"status":"error"' if format == "json" else "Error: could not finish") in output


@every_format
def test_a_real_run_shows_what_blocks_and_what_was_kept(format, reviewed):
    waiting, emitted = (render(report, format) for report in reviewed)
    assert "9 years" in waiting
    assert "policy.md:3" in waiting
    assert "release-manager" in emitted


@every_format
def test_a_file_name_that_is_not_utf8_can_be_printed(format, make):
    report = make("Call it.", ("Call", {})).but(document="caf\udce9.md")
    assert b"caf" in render([report], format).encode()


def test_json_is_one_report_per_line_and_loses_nothing(hostile, reviewed):
    reports = [hostile.but(notes=("\U000e0041 \\##[ 日本語",)), *reviewed]
    lines = render(reports, "json").splitlines()
    assert [Report.model_validate_json(line) for line in lines] == reports
    assert json.loads(lines[2]) == json.loads(reviewed[1].model_dump_json())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\r\n  b\tc", "a b c"),
        ("\x1b[31mred", "\\x1b[31mred"),
        ("over\rwrite", "over\\rwrite"),
        ("abc\u202efed", "abc\\u202efed"),
        ("می\u200cخواهم 👩\u200d💻 日本語", "می\u200cخواهم 👩\u200d💻 日本語"),
    ],
)
def test_printable_spells_out_controls_and_keeps_every_script(text, shown):
    assert printable(text) == shown


def test_printable_can_keep_a_documents_layout():
    assert printable("a\r\n\t b\x07\n", keep_lines=True) == "a\n\t b\\x07\n"


def test_an_unknown_format_names_the_known_ones(make):
    with pytest.raises(UsageError, match="table, json, markdown"):
        render([make("x")], "entries")


@pytest.mark.parametrize("reports", [[], ["text"]])
def test_no_report_is_not_a_clean_report(reports):
    with pytest.raises(UsageError, match="at least one report"):
        render(reports, "sarif")


def test_a_formats_libraries_load_only_when_it_is_asked_for(make):
    program = (
        "import sys; from agentgate import Report; from agentgate.render import render;"
        "render(Report.model_validate_json(sys.argv[1]), 'sarif');"
        "print(*{'rich', 'jinja2', 'rapidfuzz'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, make("x").model_dump_json()]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "\n"
