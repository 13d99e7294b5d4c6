"""`agentgate hook`: a coding assistant's stop hook, which checks its last message.

Claude Code, Codex and Gemini CLI each send one JSON object and read one back: `decision` and `reason` send the
assistant back to work, and `systemMessage` is shown to the person. They take the exit code 2 for a block too, so a
fault that the assistant cannot mend would loop. Hence the code is never 2.
"""

import asyncio
import contextlib
import json
import os
import sys
from argparse import Namespace
from pathlib import Path

from pydantic import AliasChoices, Field, ValidationError

from agentgate import AgentgateError, InputError, Result
from agentgate.cli.build_gate import gate_from
from agentgate.cli.output import Exit, output_to_stderr
from agentgate.cli.sources import is_url
from agentgate.core.records import Record, digest, suspicion_of
from agentgate.integrations.session import Session
from agentgate.render import printable
from agentgate.text.words import one_line
from agentgate.tools.tool import explain

_LISTED = 20
_MAX_INPUT_BYTES = 32_000_000


class StopEvent(Record):
    session_id: str
    agent_id: str | None = None
    cwd: str | None = None
    message: str | None = Field(validation_alias=AliasChoices("last_assistant_message", "prompt_response"))
    stop_hook_active: bool | None = None
    """True while the assistant is at work because a hook sent it back."""


def main(options: Namespace) -> int:
    with output_to_stderr():
        try:
            answer = _answer(_event(), options)
        except Exception as error:
            answer = _unchecked(str(error) if isinstance(error, AgentgateError) else repr(error))
    print(json.dumps({key: printable(text, keep_lines=True) for key, text in answer.items()}))
    return Exit.CLEAR


def _event() -> StopEvent:
    try:
        # Python's parser, unlike pydantic's, takes the unpaired surrogate that a cut-off emoji leaves.
        given = json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
        return StopEvent.model_validate_json(json.dumps(given, ensure_ascii=False).encode("utf-8", "replace"))
    except ValueError as error:
        why = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"The input is not a stop hook's JSON ({why}). See docs/integrations/hook.md.") from error


def _answer(event: StopEvent, options: Namespace) -> dict[str, str]:
    if not event.message or not event.message.strip():
        return {}
    with contextlib.chdir(_project(event, options)):
        gate = gate_from(options)
        session = Session(gate, f"hook-{digest(f'{event.session_id} {event.agent_id}')[:12]}")
        user_spoke = None if event.stop_hook_active is None else not event.stop_hook_active
        result, is_about_it = asyncio.run(session.check(event.message, user_spoke=user_spoke))
    report = result.report
    if report.error or not is_about_it:
        return _unchecked(report.error.message if report.error else "An earlier one waits for a person.")
    if report.decision == "revise":
        lead = "agentgate checked your last message against the sources, and this blocks it:"
        advice = f"{session.how_to_mend} Then give the whole message again. Attempts left: {report.retries_left}."
        return {"decision": "block", "reason": "\n".join([lead, *_problems(result), *report.notes, advice])}
    if result.status != "emitted":
        lead = "agentgate: the last message is NOT verified, and the assistant is not sent back again."
        details = f"The run is {result.run_id}; see `agentgate report`."
        return {"systemMessage": "\n".join([lead, *_problems(result), *report.notes, details])}
    open_claims = [each for each in report.claims if each.verdict not in ("PASS", "NO_FACT")][:_LISTED]
    if not report.coverage.unchecked_sentences and all(each.verdict == "NO_FACT" for each in report.claims):
        return {}
    unproved = [f'{each.verdict}: "{one_line(each.quote, 200)}"' for each in open_claims]
    return {"systemMessage": "\n".join([f"agentgate: {report.summary}", *unproved, *report.notes])}


def _project(event: StopEvent, options: Namespace) -> Path:
    """The assistant may have gone into a subfolder, so this is the nearest folder from which the flags' paths lead."""
    start = Path(event.cwd if event.cwd and os.path.isdir(event.cwd) else ".").resolve()
    paths = [each for each in (*(options.sources or ()), options.config) if each and not is_url(str(each))]
    for folder in (start, *start.parents):
        if all(os.path.exists(folder / os.path.expanduser(each)) for each in paths):
            return folder
        if os.path.exists(folder / ".git"):
            break
    return start


def _unchecked(why: str) -> dict[str, str]:
    return {"systemMessage": f"agentgate: the last message was NOT checked. {why}"}


def _problems(result: Result) -> list[str]:
    claims, checks = result.state.current.blocking_claims, result.state.current.blocking_checks
    return [
        *(f'- {each.verdict}: "{one_line(each.quote, 200)}". {one_line(suspicion_of(each))}' for each in claims),
        *(f"- The check {each.name}: {one_line(problem.message)}" for each in checks for problem in each.details),
    ][:_LISTED]
