"""`agentgate review`: a person's decisions on a run that waits for one."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from agentgate import Decision, DecisionRefused, GivenDraft, InputError, Result, RunConflict, UsageError
from agentgate.cli.interactive_review import InteractiveReview
from agentgate.cli.output import complain, exit_code, print_reports
from agentgate.cli.output_file import finish
from agentgate.cli.sources import draft_named
from agentgate.cli.stored import StoredRun
from agentgate.core.review import ONLY_A_CHECK

_SHORTEST_HASH = 8


def main(options: Namespace) -> int:
    run = StoredRun(options)
    before = run.result
    if before.state.start.check_only:
        raise UsageError(ONLY_A_CHECK)
    output, draft_hash = run.output(), _whole_hash(before, options.draft_hash)
    decisions = [each.but(draft_hash=draft_hash) for each in _decisions(options)]
    if not decisions and draft_hash and draft_hash != before.draft_hash:
        raise DecisionRefused("The draft has changed since you saw it. Review the current one.")
    if options.draft is not None:
        if decisions:
            raise UsageError("Give either decisions or --draft. A new draft is verified afresh.")
        _send(run, draft=draft_named(options.draft))
    elif decisions:
        _send(run, decisions, was_shown=False)
        if run.result.state.decided == before.state.decided:
            complain("The run had taken these decisions already, so nothing has changed.")
    elif before.status == "needs_human" and _is_at_terminal():
        _walk(run, InteractiveReview(options.by))
    else:
        complain(
            "With no terminal, decide by flags: --by NAME with --delete, --replace, --keep, --sign-off or --reject."
            if before.status == "needs_human"
            else f"Run {before.run_id} is not waiting for a decision: it is {before.status}."
        )
        if not output:
            print_reports([before.report], options)
            return exit_code(before.report)
    return finish(run.result, options, output)


def _is_at_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def _decisions(options: Namespace) -> list[Decision]:
    by, reasons, keeps = options.by or "", options.reason, options.keep
    if keeps and not (by.strip() and reasons):
        raise DecisionRefused("--keep takes a name and a written reason. Add --by NAME and --reason TEXT.")
    if reasons and not (keeps or options.reject):
        raise UsageError("--reason goes with --keep or --reject.")
    if len(reasons) not in (0, 1, len(keeps)):
        raise UsageError("Give one --reason for all that is kept, or one for each --keep, in the same order.")
    reasons = reasons * len(keeps) if keeps and len(reasons) == 1 else reasons
    try:
        return [
            *(Decision.delete(target, by=by) for target in options.delete),
            *(Decision.replace(target, text, by=by) for target, text in options.replace),
            *(Decision.keep(target, by=by, reason=reason) for target, reason in zip(keeps, reasons, strict=False)),
            *([Decision.sign_off(by=by)] if options.sign_off else []),
            *([Decision.reject(by=by, reason=next(iter(reasons), None))] if options.reject else []),
            *(Decision.delivered(tool, by=by) for tool in options.delivered),
            *(Decision.deliver_again(tool, by=by) for tool in options.deliver_again),
        ]
    except DecisionRefused as error:
        raise DecisionRefused(f"{error}{'' if by.strip() else ' Add --by NAME.'}") from None


def _whole_hash(result: Result, given: str | None) -> str | None:
    if given is None:
        return None
    known = {each.draft_hash for each in result.state.drafts if each.draft_hash.startswith(given.lower())}
    if len(given) < _SHORTEST_HASH or len(known) != 1:
        raise DecisionRefused(
            f"--draft-hash {given} names no draft of this run. Give {_SHORTEST_HASH} or more characters of `draft.id`."
        )
    return known.pop()


def _send(
    run: StoredRun, decisions: Sequence[Decision] = (), draft: GivenDraft | None = None, *, was_shown: bool = True
) -> None:
    try:
        run.go_on(decisions, draft, was_shown=was_shown)
    except RunConflict as error:
        raise DecisionRefused(
            f"Someone else came first and is at work on run {run.result.run_id}, so your decision was not taken. "
            "See how it stands with `agentgate report`."
        ) from error


def _walk(run: StoredRun, walk: InteractiveReview) -> None:
    run.check_can_go_on()
    while run.result.status == "needs_human" and (answer := walk.through(run.result.state)):
        try:
            if isinstance(answer, str):
                _send(run, draft=draft_named(answer))
            else:
                _send(run, answer)
        except (DecisionRefused, InputError) as error:
            complain(str(error))
            run.refresh()
            if run.result.status != "needs_human":
                raise DecisionRefused(f"Nothing of yours was recorded. The run is now {run.result.status}.") from error
    if run.result.status == "needs_human":
        complain("Stopped. What you did not confirm was not recorded.")
