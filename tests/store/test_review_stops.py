"""Reviews of runs that a stop-ship check has stopped."""

import pytest

from agentgate import Decision, DecisionRefused, UsageError, checks
from agentgate.core.events import Decided
from agentgate.core.footer import without_footer
from agentgate.store import Store
from agentgate.store.journal import Journal, now
from tests.store.world import FALSE, TRUE, blocking

OTHER = "Invoices go to finance.\n"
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


def test_after_a_new_draft_a_sign_off_by_flags_must_name_it(high_stakes, world, review):
    seen = Store(world.path).report("run").draft.id
    (world.folder / "new.md").write_text(OTHER)
    review("--draft", world.folder / "new.md")
    for flags, told in (([], "--draft-hash"), (["--draft-hash", seen], "older draft")):
        code, _, err = review("--by", "legal", "--sign-off", *flags)
        assert (code, told in err, world.noted("sent")) == (2, True, [])
    assert review("--by", "legal", "--sign-off", "--draft-hash", Store(world.path).report("run").draft.id[:8])[0] == 0


@pytest.mark.parametrize("change", ["drafter", "delete", "there and back"])
def test_after_any_change_a_sign_off_by_run_id_must_name_the_draft(world, change):
    gate = world.gate(checks=[checks.sign_off()])
    first = {"drafter": TRUE.replace("cheque", "pigeon"), "delete": FALSE}.get(change, TRUE)
    waiting = gate.run_sync(first, run_id="run")
    if change == "delete":
        waiting = gate.resume_sync("run", [Decision.delete(*blocking(waiting), by="author")])
    for text in (OTHER, TRUE) if change == "there and back" else ():
        waiting = gate.resume_sync("run", draft=text)
    with pytest.raises(DecisionRefused, match="must name the text"):
        gate.resume_sync("run", [Decision.sign_off(by="legal")])
    named = Decision.sign_off(by="legal", draft_hash=waiting.report.draft.id)
    assert [gate.resume_sync("run", [named]).status for _ in range(2)] == ["emitted"] * 2
    assert len(world.noted("sent")) == 1


def test_a_keep_of_a_check_does_not_cover_a_draft_that_came_later(world):
    gate = world.gate(checks=[checks.check(lambda draft: False, name="terms", severity="stop_ship")])
    gate.run_sync(TRUE, run_id="run")
    swapped, keep = gate.resume_sync("run", draft=OTHER), [Decision.keep("terms", by="legal", reason="Read it.")]
    with pytest.raises(DecisionRefused, match="must name the text"):
        gate.resume_sync("run", keep)
    assert gate.resume_sync(swapped, keep).body == OTHER


def test_a_sign_off_that_an_earlier_release_took_unnamed_still_replays(world):
    gate = world.gate(stakes="high")
    draft_hash = gate.run_sync(TRUE.replace("cheque", "pigeon"), run_id="run").report.draft.id
    decided = Decided(draft_hash=draft_hash, at=now(), decisions=(Decision.sign_off(by="legal"),))
    journal = Journal.load("run", Store(world.path))
    journal.append(decided)
    journal.flush_sync()
    assert gate.resume_sync("run").body == TRUE


@pytest.mark.parametrize(
    "given",
    [
        [checks.sign_off(signers=["Ana Li", "bo"], owner="legal")],
        checks.from_settings({"sign-off": {"signers": ["Ana Li", "bo"], "owner": "legal"}}),
    ],
)
def test_only_a_signer_signs_and_the_footer_says_who_was_asked(world, given):
    gate = world.gate(checks=given)
    waiting = gate.run_sync(TRUE)
    assert "legal (Ana Li or bo)" in waiting.report.next_action
    for name in ("author", "legal", "Ana"):
        with pytest.raises(DecisionRefused, match="Ask one of: Ana Li, bo"):
            gate.resume_sync(waiting, [Decision.sign_off(by=name)])
    done = gate.resume_sync(waiting, [Decision.sign_off(by="ana li")])
    assert done.footer.endswith("Signed off by ana li. Asked of legal (Ana Li or bo).\n")
    assert without_footer(done.text) == TRUE


@pytest.mark.parametrize("signers", [None, ["ana", "author"]])
def test_a_gate_with_more_signers_cannot_resume(world, signers):
    world.gate(checks=[checks.sign_off("ana")]).run_sync(TRUE, run_id="run")
    with pytest.raises(UsageError, match="a sign-off by ana only"):
        world.gate(checks=[checks.sign_off(signers)]).resume_sync("run", draft=OTHER)


def test_an_empty_list_of_signers_does_not_mean_anyone():
    with pytest.raises(UsageError, match="signers"):
        checks.sign_off(signers=[])
