"""The job that every framework runs: 34 claims, 11 of them wrong in round 1 and none in round 2."""

import asyncio
import contextvars
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

CLAIMS, WRONG = 34, 11
SOURCE = [f'Endpoint({index}, path="/v1/item{index}")' for index in range(CLAIMS)]


def facts(wrong):
    return [f"Endpoint {index} is /{'bogus' if index < wrong else 'v1'}/item{index}." for index in range(CLAIMS)]


@dataclass(frozen=True)
class Turn:
    """A model's answer, encoded beforehand: either tool calls `(id, name, JSON)` or a final output."""

    calls: tuple = ()
    output: str = ""


def searches(tag, count):
    return Turn(tuple((f"{tag}{index}", "grep", json.dumps({"pattern": f"item{index}"})) for index in range(count)))


@dataclass
class Playback:
    """One run's place in its script, and what the run has cost the fakes."""

    script: dict
    latency: float = 0
    model_calls: int = 0
    tool_calls: int = 0
    fake_seconds: float = 0
    played: dict = field(default_factory=dict)


PLAYBACK = contextvars.ContextVar("playback")


async def next_turn(role):
    playback = PLAYBACK.get()
    playback.model_calls += 1
    playback.played[role] = position = playback.played.get(role, -1) + 1
    if playback.latency:
        await asyncio.sleep(playback.latency)
    return playback.script[role][position]


@contextmanager
def fake_time():
    """Around a scripted model's own work, which is left out of every framework's time."""
    start = time.thread_time()
    yield
    PLAYBACK.get().fake_seconds += time.thread_time() - start


async def grep(pattern: str) -> str:
    """Search the repository."""
    PLAYBACK.get().tool_calls += 1
    index = int(pattern.removeprefix("item"))
    return f"api.py:{index + 1}: {SOURCE[index]}"
