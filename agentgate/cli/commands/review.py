"""`agentgate review`: a person's decisions on a run that waits for one."""

import argparse
import sys
from collections.abc import Sequence

from agentgate import Decision, DecisionRefused, GivenDraft, InputError, Result, RunConflict, Store, UsageError
from agentgate.cli.documents import draft_named
from agentgate.cli.options import Commands, add_format_options, add_gate_options, add_output_option, add_store_options
from agentgate.cli.output import complain, exit_code, finish, print_reports
from agentgate.cli.stored import add_run_argument, check_can_go_on, go_on, output_of, store_from
from agentgate.core.review import ONLY_A_CHECK

_SHORTEST_HASH = 8


def register(commands: Commands) -> None:
    parser = commands.add_parser("review", help="decide on what blocks a run: step by step on a terminal, or by flags")
    add_run_argument(parser)
    add = parser.add_argument_group("decisions; those that take an ID or a TOOL are repeatable").add_argument
    add("--by", metavar="NAME", help="who decides")
    add("--delete", action="append", default=[], metavar="ID", help="remove the sentence that holds the claim")
    add("--replace", action="append", default=[], nargs=2, metavar=("ID", "TEXT"), help="put TEXT for its quote")
    add("--keep", action="append", default=[], metavar="ID", help="let a failed claim or check ship, with --reason")
    add("--reason", action="append", default=[], metavar="TEXT", help="one for all that is kept, or one for each")
    add("--sign-off", action="store_true", help="approve this exact draft; if it has changed, add --draft-hash")
    add("--reject", action="store_true", help="end the run with nothing emitted")
    add("--delivered", action="append", default=[], metavar="TOOL", help="an emit tool in doubt did run")
    add("--deliver-again", action="append", default=[], metavar="TOOL", help="an emit tool in doubt may run again")
    add("--draft", metavar="FILE", help="go on from this new draft, or - for standard input")
    add("--draft-hash", metavar="HASH", help="refuse unless this is still the draft (`draft.id` in the report)")
    add_output_option(parser)
    add_gate_options(parser)
    add_format_options(parser)
    add_store_options(parser)
    parser.set_defaults(handler=_review)


def _review(options: argparse.Namespace) -> int:
    store = store_from(options)
    result = store.result(options.run)
    if result.state.start.check_only:
        raise UsageError(ONLY_A_CHECK)
    output = output_of(store, result, options)
    draft_hash = _whole_hash(result, options.draft_hash)
    decisions = [each.but(draft_hash=draft_hash) for each in _decisions(options)]
    if not decisions and draft_hash and draft_hash != result.state.current.draft_hash:
        raise DecisionRefused("The draft has changed since you saw it. Review the current one.")
    if options.draft is not None:
        if decisions:
            raise UsageError("Give either decisions or --draft. A new draft is verified afresh.")
        return finish(_send(store, result, options, draft=draft_named(options.draft), was_shown=True), options, output)
    if decisions:
        after = _send(store, result, options, decisions)
        if after.state.decided == result.state.decided:
            complain("The run had taken these decisions already, so nothing has changed.")
        return finish(after, options, output)
    if result.status != "needs_human":
        complain(f"Run {result.run_id} is not waiting for a decision: it is {result.status}.")
    elif _is_at_terminal():
        return finish(_walk(store, result, options), options, output)
    else:
        complain(
            "With no terminal, decide by flags: --by NAME with --delete, --replace, --keep, --sign-off or --reject."
        )
    if output:
        return finish(result, options, output)
    print_reports([result.report], options)
    return exit_code(result.report)


def _is_at_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def _decisions(options: argparse.Namespace) -> list[Decision]:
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
    store: Store,
    result: Result,
    options: argparse.Namespace,
    decisions: Sequence[Decision] = (),
    draft: GivenDraft | None = None,
    *,
    was_shown: bool = False,
) -> Result:
    try:
        return go_on(store, result, options, decisions, draft, was_shown=was_shown)
    except RunConflict as error:
        raise DecisionRefused(
            f"Someone else came first and is at work on run {result.run_id}, so your decision was not taken. "
            "See how it stands with `agentgate report`."
        ) from error


def _walk(store: Store, result: Result, options: argparse.Namespace) -> Result:
    from agentgate.cli.interactive_review import InteractiveReview

    check_can_go_on(store, result, options)
    walk = InteractiveReview(options.by)
    while result.status == "needs_human" and (answer := walk.through(result.state)):
        try:
            if isinstance(answer, str):
                result = _send(store, result, options, draft=draft_named(answer), was_shown=True)
            else:
                result = _send(store, result, options, answer, was_shown=True)
        except (DecisionRefused, InputError) as error:
            complain(str(error))
            result = store.result(result.run_id)
            if result.status != "needs_human":
                raise DecisionRefused(f"Nothing of yours was recorded. The run is now {result.status}.") from error
    if result.status == "needs_human":
        complain("Stopped. What you did not confirm was not recorded.")
    return result
