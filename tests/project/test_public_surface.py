"""What has been released keeps working. A line may be added to released.txt, and none changed or removed."""

import argparse
from pathlib import Path

from agentgate import Report
from agentgate.cli.main import build_parser
from scripts.generate_docs import PUBLIC_MODULES, surface

RELEASED = Path(__file__).with_name("released.txt")


def python_names():
    for module in PUBLIC_MODULES:
        for line in surface(module):
            member = line.strip()
            if not line.startswith(" "):
                owner = member.removeprefix("class ").partition("(")[0]
                yield f"{module}: {member}"
            else:
                yield from (
                    f"{module}: {owner} {each}"
                    for each in ([member] if "(" in member else member.replace(",", "").split())
                )


def flags():
    (commands,) = [each for each in build_parser()._actions if isinstance(each, argparse._SubParsersAction)]
    for name, parser in commands.choices.items():
        for action in parser._actions:
            for flag in action.option_strings or [action.metavar or action.dest]:
                yield from (f"command: {name} {flag} {choice}".strip() for choice in action.choices or [""])


def report_fields():
    schema = Report.model_json_schema(mode="serialization")
    for name, part in {"Report": schema, **schema["$defs"]}.items():
        yield from (f"json: {name}.{field}" for field in part.get("properties", ()))


def current():
    return {*python_names(), *flags(), *report_fields()}


def test_nothing_released_has_changed():
    assert set(RELEASED.read_text(encoding="utf-8").splitlines()) - current() == set()


def test_nothing_is_public_by_accident():
    assert current() - set(RELEASED.read_text(encoding="utf-8").splitlines()) == set()
