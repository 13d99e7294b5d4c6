import asyncio
import json
import os
import signal
import sys
from collections import Counter
from contextlib import asynccontextmanager

from agentgate import Decision
from agentgate.store import Store
from scripts.fleet import Exercise
from tests.store.world import FALSE, blocking

GATE = "tests.temporal.fleet:gate"


@asynccontextmanager
async def agentgate(*arguments, stdout=None, **variables):
    command = [sys.executable, "-m", "agentgate", *map(str, arguments)]
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | variables, stdout=stdout)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def until(condition):
    while not condition():  # noqa: ASYNC110 (what it waits for happens in another process)
        await asyncio.sleep(0.05)


async def test_fifty_runs_on_two_workers_with_one_killed_and_one_run_waiting_for_a_person(
    address, client, world, served
):
    fleet = served(world.gate())
    serve = ["worker", "--gate", GATE, "--address", address, "--task-queue", world.folder.name, "--concurrency", 4]
    tasks = {f"fleet-{n}": f"Refunds arrive by pigeon.{' ' * n}Backups live offsite.\n" for n in range(1, 50)}
    async with asyncio.timeout(240), agentgate(*serve, HANG_FROM_DRAFT="10") as doomed, agentgate(*serve) as survivor:
        await until(lambda: len(world.noted("up")) == 2)
        waiting = await fleet.run(FALSE, run_id="fleet-person")
        assert waiting.status == "needs_human"
        for run_id, task in tasks.items():
            await fleet.start(task, run_id=run_id)

        await until(lambda: world.noted("hanging"))
        doomed.send_signal(signal.SIGKILL)
        await doomed.wait()
        hung, sent_before = len(world.noted("hanging")), len(world.noted("sent"))
        results = await asyncio.gather(*map(fleet.wait, tasks))

        # The kill may also have caught a delivery between its start and its record. That is asked, never guessed.
        for result in results:
            if result.status != "emitted":
                assert result.report.deliveries == {"send": "started"}
                was_sent = any(text.startswith(result.report.draft.text) for _, text in world.noted("sent"))
                answer = Decision.delivered if was_sent else Decision.deliver_again
                await fleet.resume(result, [answer("send", by="operator")])

        assert Store(world.path).report("fleet-person").status == "needs_human"
        flags = ["--by", "editor", "--replace", *blocking(waiting), "Backups live offsite.", "--format", "json"]
        pipe = asyncio.subprocess.PIPE
        async with agentgate("review", "fleet-person", "--store", world.path, *flags, stdout=pipe) as reviewer:
            assert json.loads((await reviewer.communicate())[0])["status"] == "emitted"

        for run_id in (*tasks, "fleet-person"):
            assert await client.get_workflow_handle(f"agentgate-{run_id}").result() == "emitted"
        survivor.terminate()
        assert await survivor.wait() == 0

    store = Store(world.path)
    assert sent_before < 49
    assert set(world.noted("workers")) == {doomed.pid, survivor.pid}
    assert {run_id: store.result(run_id).body for run_id in tasks} == {
        run_id: task.replace("pigeon", "cheque") for run_id, task in tasks.items()
    }
    assert Counter(text for _, text in world.noted("sent")) == Counter(
        store.result(each).text for each in store.run_ids()
    )
    assert len({key for key, _ in world.noted("sent")}) == 50
    assert all(each.rounds == 2 and each.history[0].blocking for each in store.runs())
    assert hung <= len(world.noted("drafted")) - 100 <= 4, "only the steps that the dead worker held are done again"


async def test_workers_that_share_only_the_servers_outlive_kills_and_a_restart(address, restartable, tmp_path):
    async with asyncio.timeout(400):
        counts = await Exercise(tmp_path, restartable, address, runs=18).perform(kills=2, restarts=1)
    assert (counts["emitted"], counts["rejected"], counts["kills"], counts["restarts"]) == (15, 3, 2, 1)
