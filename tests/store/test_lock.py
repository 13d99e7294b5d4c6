"""One holder of a run at a time, and no lock file once nobody holds it."""

import multiprocessing
from contextlib import suppress

import pytest

from agentgate import RunConflict
from agentgate.store import Store
from tests.store.world import World


def test_a_held_run_is_refused_even_to_its_own_thread(world, tmp_path):
    with Store(world.path) as store, store.hold("a"), store.hold("b"):
        for _ in range(2):  # a refusal must not free the lock
            with pytest.raises(RunConflict, match="under way elsewhere"), store.hold("a"):
                pass
    assert not list(tmp_path.glob("*.lock"))


def contend(folder):
    store, held = Store(World(folder).path), 0
    while held < 100:
        with suppress(RunConflict), store.hold("run"):
            (folder / "inside").mkdir()  # raises if there is a second holder
            (folder / "inside").rmdir()
            held += 1


def test_two_processes_never_hold_a_run_at_once(world, tmp_path):
    with multiprocessing.get_context("fork").Pool(3) as pool:
        pool.map(contend, [tmp_path] * 3)
    assert not list(tmp_path.glob("*.lock"))
