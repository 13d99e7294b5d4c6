"""agentgate's pytest plugin.

pytest loads it for every project in the environment. So it stands outside the `agentgate` package, imports that only
when a test asks for it, and does nothing until then.
"""

import re
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from agentgate.testing import FunctionModel, Recording

_VERIFIERS = (
    "passes_without_looking",
    "invents_quotes",
    "skips_claims",
    "downgrades",
    "sees_no_fact",
    "answers_in_prose",
    "writes_its_own_evidence",
)
_DRAFTERS = (
    "never_corrects",
    "logs_nothing",
    "drops_the_claim_from_its_log",
    "logs_another_claim",
    "rewords_a_failed_claim",
    "hedges_a_failed_claim",
    "moves_a_failed_claim",
)
_LONGEST_FILE_NAME = 100


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("agentgate")
    forbid = "fail a test in which agentgate calls a real model"
    group.addoption("--agentgate-forbid-models", action="store_true", help=forbid)
    group.addoption("--agentgate-record", action="store_true", help="call real models for `model_recording`, and save")
    parser.addini("agentgate_forbid_models", forbid, type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "allow_model_calls: let agentgate call a real model in this test")
    if config.getoption("agentgate_forbid_models") or config.getini("agentgate_forbid_models"):
        config.pluginmanager.register(_Ban(), "agentgate-ban")


class _Ban:
    """Covers fixtures as well as the test itself."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        with _ban_for(item):
            return (yield)

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup


def _ban_for(item: pytest.Item) -> AbstractContextManager[None]:
    from agentgate.testing import forbid_model_calls

    is_recording = item.config.getoption("agentgate_record") and "model_recording" in getattr(item, "fixturenames", ())
    return nullcontext() if is_recording or item.get_closest_marker("allow_model_calls") else forbid_model_calls()


@pytest.fixture
def honest_verifier() -> "FunctionModel":
    """A Verifier's model that really searches and reads the sources."""
    from agentgate import testing

    return testing.honest_verifier()


@pytest.fixture(params=_VERIFIERS)
def misbehaving_verifier(request: pytest.FixtureRequest) -> "FunctionModel":
    """Runs the test once with each Verifier's model that cheats."""
    from agentgate.testing import MISBEHAVING_VERIFIERS

    return MISBEHAVING_VERIFIERS[request.param]()


@pytest.fixture(params=_DRAFTERS)
def misbehaving_drafter(request: pytest.FixtureRequest) -> Callable[[object], "FunctionModel"]:
    """Runs the test once with each Drafter's model that cheats. Call it with a text or value that is false."""
    from agentgate.testing import MISBEHAVING_DRAFTERS

    return MISBEHAVING_DRAFTERS[request.param]


@pytest.fixture
def model_recording(request: pytest.FixtureRequest) -> Iterator["Recording"]:
    """Replays recordings/MODULE/TEST.json beside the test's file. With --agentgate-record, records it."""
    from agentgate.testing import Recording

    name = request.node.nodeid.partition("::")[2]
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:_LONGEST_FILE_NAME].strip("-")
    if plain != name:  # two tests must not come to share a file
        plain += f"-{zlib.crc32(name.encode()):08x}"
    path = request.path.parent / "recordings" / request.path.stem / f"{plain}.json"
    with Recording(path, record=request.config.getoption("agentgate_record")) as recording:
        yield recording
