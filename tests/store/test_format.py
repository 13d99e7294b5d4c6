"""A store of format 1, as it was first written. Every release must open it."""

import json
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from agentgate import Decision
from agentgate.core.report import Status
from agentgate.store import Store
from agentgate.store.runs import KINDS
from tests.store.make_fixture import FIXTURES, essentials
from tests.store.world import TRUE, blocking

pytestmark = pytest.mark.stores("sqlite")


@pytest.fixture
def store(world):
    with closing(sqlite3.connect(world.path)) as connection:
        connection.executescript((FIXTURES / "format-1.sql").read_text(encoding="utf-8"))
    return Store(world.path)


def test_every_run_reads_as_it_did(store):
    expected = json.loads((FIXTURES / "format-1.json").read_text(encoding="utf-8"))
    assert {run_id: essentials(store, run_id) for run_id in store.run_ids()} == expected


def test_the_fixture_holds_every_kind_of_event(store):
    assert {event.kind for run_id in store.run_ids() for event in store.events(run_id)} == set(KINDS)


def test_its_runs_can_go_on(store, world):
    gate, waiting = world.gate(), store.result("waiting")
    assert gate.resume_sync("interrupted").body == TRUE
    done = gate.resume_sync(waiting, [Decision.delete(each, by="editor") for each in blocking(waiting)])
    assert done.body.strip() == "Refunds arrive by cheque."


def test_its_runs_are_found_by_status_and_the_file_stays_as_it_is(store):
    before = store.path.read_bytes()
    for status in get_args(Status):
        assert store.runs(status=status) == [each for each in store.runs() if each.status == status]
    assert store.path.read_bytes() == before


def test_a_status_is_known_without_a_replay_after_every_kind_of_event(store, tmp_path):
    copy = Store(tmp_path / "copy.db")
    for run_id in store.run_ids():
        for position, event in enumerate(store.events(run_id)):
            copy.append(run_id, position, event)
            listed = [status for status in get_args(Status) if run_id in copy.run_ids(status=status)]
            assert listed == [copy.result(run_id).status]
