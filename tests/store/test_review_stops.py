"""Reviews of runs that a stop-ship check has stopped."""

import pytest

from agentgate.store import Store
from tests.store.world import TRUE

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def high_stakes(world, monkeypatch):
    gate = world.gate(stakes="high")
    monkeypatch.setattr("tests.store.world.gate", gate)
    assert gate.run_sync(TRUE, run_id="run").status == "needs_human"


def test_a_sign_off_by_flags(high_stakes, world, review):
    assert review("--by", "release-manager", "--sign-off")[0] == 0
    assert len(world.noted("sent")) == 1


def test_the_walk_shows_the_whole_draft_before_a_sign_off(high_stakes, walk):
    code, out, screen = walk("release-manager", "sign", "y")
    assert code == 0
    assert out.startswith(TRUE)
    assert screen.index(TRUE) < screen.index("[s] sign off")


def test_after_masking_only_a_new_draft_goes_on_and_the_secret_is_never_stored(world, review, walk):
    world.gate().run_sync(f"{TRUE}The token is {SECRET}.\n", run_id="run")
    code, _, told = review("--by", "editor", "--keep", "secrets", "--reason", "It has expired.")
    assert code == 2
    assert "new draft" in told
    (world.folder / "new.md").write_text(TRUE)
    code, out, screen = walk("editor", "k", "n", str(world.folder / "new.md"))
    assert code == 0
    assert out.startswith(TRUE)
    assert "masked" in screen
    assert SECRET not in screen + repr(Store(world.path).events("run"))
