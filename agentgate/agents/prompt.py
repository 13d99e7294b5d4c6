"""The agents' instructions: a short file each, which a user can extend."""

from functools import cache
from pathlib import Path


@cache
def _read(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.md").read_text(encoding="utf-8")


def system_prompt(name: str, instructions: str) -> str:
    return f"{_read(name)}\n{instructions}".strip()
