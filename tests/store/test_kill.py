"""SIGKILL at every moment of a run: inside and after each write to the store, and in each paid call and delivery."""

import itertools
import multiprocessing
import os
import signal
from collections import Counter

import pytest

from agentgate import Decision, RunConflict
from agentgate.store import Store, runs
from tests.store.world import TRUE, TWICE_FALSE, World, blocking

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")


def carry_through(world, ending, draft):
    """Take the run from wherever it stands to its end, as its owner and a reviewer would."""
    gate = world.gate()
    if Store(world.path).run_ids():
        result = gate.resume_sync("run")
    else:
        result = gate.run_sync("" if draft else TWICE_FALSE, draft=draft, run_id="run")
    while result.status == "needs_human":
        if "unknown whether send ran" in result.report.next_action:
            world.note("doubted", len(world.noted("sent")))
            answer = Decision.delivered if world.noted("sent") else Decision.deliver_again
            result = gate.resume_sync("run", [answer("send", by="operator")])
        else:
            result = gate.resume_sync("run", [ending(each) for each in blocking(result)])
    return result


def die_at(number, folder, ending, draft):
    ticks = itertools.count()

    def at(moment):
        if not (draft and moment.startswith("writing")) and next(ticks) == number:
            World(folder).note("killed", moment)
            os.kill(os.getpid(), signal.SIGKILL)

    append, chained = Store.append, runs.chained

    def watched_append(store, run_id, position, *events):
        runs.chained = lambda *row: (at(f"writing {row[1]}"), chained(*row))[1]
        append(store, run_id, position, *events)
        runs.chained = chained
        at(f"wrote {events[-1].kind}")

    Store.append = watched_append
    carry_through(World(folder, at), ending, draft)


def keep(claim_id):
    return Decision.keep(claim_id, by="release-manager", reason="The policy changes next week.")


def replace(claim_id):
    return Decision.replace(claim_id, "Backups live offsite.", by="release-manager")


@pytest.mark.parametrize(("ending", "draft"), [(keep, None), (replace, TWICE_FALSE)], ids=["keep", "replace"])
def test_a_run_killed_at_any_moment_ends_as_if_it_had_not_been(world, tmp_path, ending, draft):
    calm = World(tmp_path)
    expected = carry_through(calm, ending, draft)
    assert ("upstairs" in expected.footer) == (ending is keep)
    moments = Counter()
    for number in itertools.count():
        world = World(tmp_path / str(number))
        world.folder.mkdir()
        child = multiprocessing.get_context("fork").Process(target=die_at, args=(number, world.folder, ending, draft))
        child.start()
        child.join()
        if child.exitcode == 0:
            break
        assert child.exitcode == -signal.SIGKILL
        (moment,) = world.noted("killed")
        moments[moment] += 1
        world.wait_until_free("run")
        events = Store(world.path).events("run") if Store(world.path).run_ids() else []
        judged = Counter(claim.id for event in events if event.kind == "judged" for claim in event.claims)
        drafts = sum(event.kind == "drafted" for event in events)
        asked, drafted = len(world.noted("asked")), len(world.noted("drafted"))

        result = carry_through(world, ending, draft)

        assert result.text == expected.text, moment
        assert verdicts(result) == verdicts(expected), moment
        assert world.noted("sent") == calm.noted("sent"), moment
        asked_since = Counter(itertools.chain(*world.noted("asked")[asked:]))
        assert judged + asked_since <= Counter(itertools.chain(*calm.noted("asked"))), moment
        assert all(round > drafts for _, round in world.noted("drafted")[drafted:]), moment
        assert paid(world) - paid(calm) <= 1, f"{moment}: more was repeated than the call under way"
        if moment in ("sending", "sent"):
            assert world.noted("doubted") == [moment == "sent"]
    kinds = {event.kind for event in Store(calm.path).events("run")}
    assert set(moments) >= {"drafting", "judging", "sending", "sent", "wrote drafted", "wrote decided", "wrote emitted"}
    assert draft or set(moments) >= {f"writing {kind}" for kind in kinds}  # once is enough for torn writes
    assert kinds >= {"drafted", "judged", "verified", "decided", "delivery", "emitted"}


def paid(world):
    return len(world.noted("asked")) + len(world.noted("drafted"))


def verdicts(result):
    earlier = [[claim.quote for claim in old.blocking] for old in result.report.history]
    return earlier, [(claim.id, claim.quote, claim.verdict) for claim in result.report.claims], result.report.rounds


def test_a_live_run_cannot_be_resumed_and_a_dead_one_can_at_once(world):
    forks = multiprocessing.get_context("fork")
    is_drafting = forks.Event()

    def hang(moment):
        is_drafting.set()
        signal.pause()

    child = forks.Process(target=lambda: World(world.folder, hang).gate().run_sync(TRUE, run_id="run"))
    child.start()
    try:
        assert is_drafting.wait(30)
        with pytest.raises(RunConflict, match="under way elsewhere"):
            world.gate().resume_sync("run")
        assert len(world.noted("drafted")) == 1
    finally:
        child.kill()
        child.join()
    world.wait_until_free("run")
    assert world.gate().resume_sync("run").body == TRUE
    assert not list(world.folder.glob("*.lock"))
