"""`agentgate eval`: how well each model verifies a golden set."""

import itertools
import sys
from argparse import Namespace
from collections.abc import Callable

from agentgate import UsageError, Verifier
from agentgate.cli.output import Exit, complain, print_table
from agentgate.cli.settings import read_settings, validated
from agentgate.evals import Scorecard, read_golden_set, score_verifier_sync
from agentgate.render import printable


def main(options: Namespace) -> int:
    settings = validated(read_settings(options.config), "The settings")
    models = options.verifiers or ([settings.verifier] if settings.verifier else [])
    if not models:
        raise UsageError("Name a model to score, such as --verifier anthropic:ID.")
    if options.limit is not None and options.limit < 1:
        raise UsageError(f"--limit must be 1 or more, not {options.limit}.")
    verifiers = [(model, Verifier(model)) for model in models]  # a misspelt last one must not cost the others' tokens
    rows = read_golden_set(options.file)
    if options.limit and options.limit < len(rows):
        rows.sort(key=lambda row: row.supported)  # or a file that alternates could give only one kind
        rows = [rows[number * len(rows) // options.limit] for number in range(options.limit)]
    cards = []
    for model, verifier in verifiers:
        progress = _progress(model, len(rows))
        card = score_verifier_sync(
            verifier, rows, name=model, concurrency=options.concurrency, limits=settings.limits, on_row=progress
        )
        cards.append(card)
        if options.format == "json":
            print(card.model_dump_json(), flush=True)
        if first := next((each for each in card.outcomes if each.result == "error"), None):
            complain(f"{model}: {card.errors} of {card.rows} rows ended in an error. The first: {first.reason}")
    if options.format == "table":
        columns = [{"": card.verifier, **_figures(card)} for card in cards]
        print_table([(title, *(column[title] for column in columns)) for title in columns[0]], right_aligned=True)
    return Exit.UNFINISHED if any(card.errors for card in cards) else Exit.CLEAR


def _progress(model: str, total: int) -> Callable[[object], None] | None:
    done = itertools.count(1)

    def show(outcome: object) -> None:
        number = next(done)
        line = f"{printable(model)}: {number} of {total}" if number < total else ""
        print(f"\x1b[K{line}", end="\r", file=sys.stderr, flush=True)

    return show if sys.stderr.isatty() else None


def _figures(card: Scorecard) -> dict[str, str]:
    def shown(value: float | None, form: str) -> str:
        return "unknown" if value is None else form.format(value)

    return {
        "Rows": f"{card.rows:,}",
        "Errors": f"{card.errors:,}",
        "False passes": f"{card.false_passes:,} ({shown(card.false_pass_rate, '{:.1%}')})",
        "False fails": f"{card.false_fails:,} ({shown(card.false_fail_rate, '{:.1%}')})",
        "Balanced accuracy": shown(card.balanced_accuracy, "{:.1%}"),
        "Input tokens": shown(card.usage.input_tokens, "{:,}"),
        "Output tokens": shown(card.usage.output_tokens, "{:,}"),
        "Cost": shown(card.usage.cost, "${:,.4f}"),
        "Time": f"{card.seconds:,.1f} s",
    }
