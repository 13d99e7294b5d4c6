"""A full disk or an unwritable store: a clear error, nothing emitted, no half-written file."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile

import pytest

from agentgate import Decision, StoreError
from agentgate.store import Store
from agentgate.store.sqlite import SqliteBackend
from tests.store.world import FALSE, TRUE, World, blocking

GATE = "tests.store.world:gate"


def limited(size, *arguments):
    """The command, in a process whose files cannot grow past `size`."""
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [sys.executable, "-B", "-m", "agentgate", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("size", [0, 90_000], ids=["from the start", "midway"])
@pytest.mark.stores("sqlite")
def test_a_full_disk_ends_the_command_and_the_run_can_go_on_later(world, agentgate, size):
    output = world.folder / "out.md"
    done = limited(size, "run", TRUE, "--gate", GATE, "--output", output)
    assert (done.returncode, done.stdout) == (3, "")
    assert "disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert not output.exists()
    assert not world.noted("sent")
    run_ids = Store(world.path).run_ids()
    assert len(run_ids) == bool(size)
    for run_id in run_ids:
        assert agentgate("resume", run_id, "--gate", GATE, "--output", output)[0] == 0
        assert output.read_text().startswith(TRUE)


def test_an_output_that_does_not_fit_leaves_the_old_file(world, agentgate):
    world.gate().run_sync(TRUE + "\n" * 200_000, run_id="run")
    output = world.folder / "out" / "plan.md"
    output.parent.mkdir()
    output.write_text("as it was")
    done = limited(100_000, "resume", "run", "--store", world.path, "--output", output)
    assert done.returncode == 3
    assert f"Cannot write {output}" in done.stderr
    assert [path.read_text() for path in output.parent.iterdir()] == ["as it was"]


def test_a_store_that_fails_at_any_write_never_delivers_off_the_record(world, tmp_path):
    for number in itertools.count():
        world = World(tmp_path / str(number))

        class Failing(Store):
            def append(self, run_id, position, *events, left=number):
                if position >= left:
                    raise StoreError("full")
                super().append(run_id, position, *events)

        world.folder.mkdir()
        try:
            world.gate(store=Failing(world.path)).run_sync(TRUE, run_id="run")
        except StoreError:
            reports = Store(world.path).runs()
            assert [each.status for each in reports] in ([], ["running"])
            assert bool(world.noted("sent")) == any(each.deliveries for each in reports)
        else:
            break
    assert number > 10


@pytest.mark.parametrize(
    ("pragma", "message"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "permissions")]
)
@pytest.mark.stores("sqlite")
def test_a_decision_that_cannot_be_stored_is_not_acted_on(world, monkeypatch, pragma, message):
    with Store(world.path) as store:
        waiting = world.gate(store=store).run_sync(FALSE)
    keep = [Decision.keep(each, by="editor", reason=os.urandom(20_000).hex()) for each in blocking(waiting)]
    connect = SqliteBackend._connect

    def restricted(database, access):
        connection = connect(database, access)
        connection.execute(f"PRAGMA {pragma}")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(SqliteBackend, "_connect", restricted)
        with pytest.raises(StoreError, match=message):
            world.gate().resume_sync(waiting.run_id, keep)
    assert not world.noted("sent")
    assert Store(world.path).report(waiting.run_id) == waiting.report


@pytest.mark.parametrize("name", ["file/runs.db", "folder"])
@pytest.mark.stores("sqlite")
def test_a_path_that_cannot_hold_a_store_costs_nothing(world, agentgate, name):
    (world.folder / "file").touch()
    (world.folder / "folder").mkdir()
    output = world.folder / "out.md"
    code, out, err = agentgate("run", TRUE, "--gate", GATE, "--store", world.folder / name, "--output", output)
    assert (code, out) == (3, "")
    assert f"The store {world.folder / name} " in err
    assert not (output.exists() or world.noted("drafted"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_read_only_store_can_be_read_and_refuses_a_run():
    def as_an_ordinary_user():
        if os.getuid() == 0:  # whom no file mode stops
            os.setuid(65534)
        assert Store(world.path).result("run").body == TRUE
        with pytest.raises(StoreError, match="permissions"):
            world.gate().run_sync(TRUE)

    with tempfile.TemporaryDirectory() as folder:
        world = World(folder)
        with Store(world.path) as store:
            world.gate(store=store).run_sync(TRUE, run_id="run")
        world.path.chmod(0o444)
        world.folder.chmod(0o777)
        before = {path: path.read_bytes() for path in world.folder.iterdir()}
        child = multiprocessing.get_context("fork").Process(target=as_an_ordinary_user)
        child.start()
        child.join()
        assert child.exitcode == 0
        assert {path: path.read_bytes() for path in world.folder.iterdir()} == before
