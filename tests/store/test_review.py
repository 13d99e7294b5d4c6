import json
import multiprocessing
import os
import sys

import pytest

from agentgate import Decision, DecisionRefused, Documents, RunConflict, UsageError, Verifier
from agentgate.cli.main import main
from agentgate.store import Store
from tests.store.world import FALSE, TRUE, World, blocking

GATE = "tests.store.world:gate"
TWO_WRONG = "Backups live upstairs. Invoices go to marketing. Refunds arrive by cheque.\n"


@pytest.fixture
def waiting(world):
    return world.gate().run_sync(TWO_WRONG, run_id="run")


def log(world):
    return Store(world.path).events("run")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("attempt", range(5))
def test_of_two_reviewers_at_once_one_wins_and_the_other_is_told(world, attempt):
    (claim,) = blocking(world.gate().run_sync(FALSE, run_id="run"))
    forks = multiprocessing.get_context("fork")
    together = forks.Barrier(2)

    def decide(name, *flags):
        with open(world.folder / name, "w") as sys.stderr:
            together.wait(30)
            code = main(["review", "run", "--gate", GATE, "--by", name, *flags, "--format", "json"])
        os._exit(code)

    people = {"editor": ("--delete", claim), "counsel": ("--keep", claim, "--reason", "Agreed.")}
    children = {name: forks.Process(target=decide, args=(name, *flags)) for name, flags in people.items()}
    for child in children.values():
        child.start()
    for child in children.values():
        child.join()
    winner, loser = sorted(children, key=lambda name: children[name].exitcode)
    assert (children[winner].exitcode, children[loser].exitcode) == (0, 2)
    told = (world.folder / loser).read_text()
    assert "Someone else came first" in told or f"{winner} decided last" in told
    assert [each.decision.by for each in Store(world.path).report("run").decisions] == [winner]
    ((_, document),) = world.noted("sent")
    assert ("upstairs" in document) == (winner == "counsel")


def test_the_log_alone_lets_only_one_reviewer_through(world, waiting):
    """As on a system with no file locks: the second reviewer gets in between the first one's read and write."""
    keeps = [Decision.keep(each, by="counsel", reason="Agreed.") for each in blocking(waiting)]

    class Overtaken(Store):
        def hold(self, run_id):
            return Store(world.folder / "elsewhere").hold(run_id)

        def append(self, *arguments):
            world.gate().resume_sync("run", keeps)
            super().append(*arguments)

    with pytest.raises(RunConflict, match="Someone else"):
        world.gate(store=Overtaken(world.path)).resume_sync("run", [each.but(by="editor") for each in keeps])
    assert len(world.noted("sent")) == 1


def test_a_repeated_decision_changes_nothing(world, waiting, review):
    first, second = blocking(waiting)
    for flags, code in ((["--delete", first], 1), (["--keep", second, "--reason", "Agreed."], 0)):
        assert review("--by", "editor", *flags)[0] == code
        before = log(world), world.noted("asked"), world.noted("sent")
        again, _, told = review("--by", "editor", *flags)
        assert again == code
        assert "nothing has changed" in told
        assert (log(world), world.noted("asked"), world.noted("sent")) == before
    assert len(world.noted("sent")) == 1


def test_a_stale_decision_changes_nothing(world, waiting, review):
    first, second = blocking(waiting)
    loaded = Store(world.path).result("run")
    review("--by", "editor", "--delete", first, "--draft-hash", waiting.report.draft.id[:12])
    before = log(world)
    keep = Decision.keep(second, by="counsel", reason="Agreed.")
    for seen in (waiting, loaded):
        with pytest.raises(DecisionRefused, match=r"older draft.*editor decided last"):
            world.gate().resume_sync(seen, [keep])
        with pytest.raises(DecisionRefused, match="has changed"):
            world.gate().resume_sync(seen, draft=TRUE)
    code, _, told = review("--by", "counsel", "--reject", "--draft-hash", waiting.report.draft.id)
    assert code == 2
    assert "older draft" in told
    assert log(world) == before


def test_a_result_held_in_memory_learns_what_another_process_did(world, waiting):
    keeps = [Decision.keep(each, by="editor", reason="Agreed.") for each in blocking(waiting)]
    world.gate().resume_sync("run", keeps)
    assert world.gate().resume_sync(waiting, keeps).status == "emitted"
    assert len(world.noted("sent")) == 1


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--keep", "ID"], "--by NAME and --reason"),
        (["--keep", "ID", "--by", "editor"], "--reason"),
        (["--keep", "ID", "--reason", "Agreed."], "--by NAME"),
        (["--keep", "ID", "--by", " ", "--reason", "Agreed."], "--by NAME"),
        (["--keep", "ID", "--by", "editor", "--reason", " "], "written reason"),
        (["--keep", "ID", "--by", "editor", "--reason", "a", "--reason", "b"], "one for each"),
        (["--delete", "ID"], "--by NAME"),
        (["--delete", "ID", "--by", "editor", "--reason", "Wrong."], "goes with --keep"),
        (["--delete", "c999", "--by", "editor"], "Choose from"),
        (["--delete", "ID", "--reject", "--by", "editor"], "rejection alone"),
        (["--replace", "ID", "", "--by", "editor"], "new text"),
        (["--sign-off", "--by", "editor"], "clears no FAIL"),
        (["--delivered", "send", "--by", "editor"], "in doubt are: none"),
        (["--reject", "--by", "editor", "--draft-hash", "abc"], "names no draft"),
        (["--reject", "--by", "editor", "--draft", "new.md"], "either"),
    ],
)
def test_a_decision_that_does_not_hold_is_refused(world, waiting, review, flags, told):
    before = log(world)
    code, out, err = review(*(blocking(waiting)[0] if each == "ID" else each for each in flags))
    assert (code, out) == (2, "")
    assert told in err
    assert log(world) == before


def test_several_decisions_at_once(world, waiting, review):
    first, second = blocking(waiting)
    output = world.folder / "out.md"
    flags = ["--replace", first, "Backups live offsite.", "--keep", second, "--reason", "Agreed with finance."]
    assert review("--by", "editor", *flags, "--output", output)[0] == 0
    assert output.read_text().startswith(TWO_WRONG.replace("upstairs", "offsite"))
    assert "Agreed with finance." in output.read_text()


def test_a_new_draft_is_verified(world, waiting, review):
    for text, code in ((FALSE, 1), (TRUE, 0)):
        (world.folder / "new.md").write_text(text)
        assert review("--draft", world.folder / "new.md")[0] == code
    assert Store(world.path).result("run").body == TRUE


@pytest.mark.parametrize(("flag", "deliveries"), [("--delivered", 0), ("--deliver-again", 1)])
def test_a_delivery_in_doubt_is_settled_by_a_person(world, agentgate, review, flag, deliveries):
    class Crash(BaseException):
        pass

    def crash(moment):
        if moment == "sending":
            raise Crash

    with pytest.raises(Crash):
        World(world.folder, crash).gate().run_sync(TRUE, run_id="run")
    code, out, _ = agentgate("resume", "run", "--gate", GATE)
    assert code == 1
    assert "unknown whether send ran" in out
    assert review("--by", "operator", flag, "send")[0] == 0
    assert len(world.noted("sent")) == deliveries


def test_a_run_from_python_needs_its_gate_except_to_be_rejected(world, waiting, agentgate):
    command = ["review", "run", "--store", world.path, "--by", "editor"]
    code, _, told = agentgate(*command, "--delete", blocking(waiting)[0])
    assert code == 2
    assert "--gate" in told
    code, out, _ = agentgate(*command, "--reject", "--reason", "Out of date.", "--format", "json")
    assert (code, json.loads(out)["status"]) == (1, "rejected")


def test_a_laxer_gate_cannot_resume(world, waiting):
    lax = world.gate(verifier=Verifier(sources=[Documents({"policy.md": "Anything."})]))
    with pytest.raises(UsageError, match="a verifier model"):
        lax.resume_sync("run", draft=TWO_WRONG + "More.")


def test_with_no_terminal_it_shows_the_ids_and_asks_nothing(waiting, review):
    code, out, told = review()
    assert code == 1
    assert all(each in out for each in blocking(waiting))
    assert "--keep" in told


def test_the_walk_shows_each_fail_and_brings_back_a_replacement_that_blocks(world, waiting, walk):
    first_pass = ["what?", "r", "Backups live downstairs.", "k", "", "Agreed with finance.", "y"]
    code, out, screen = walk("editor", *first_pass, "v", "delete", "y")
    assert code == 0
    for shown in ("1 of 2", "upstairs", "policy.md:2: Backups live offsite.", "round 1: FAIL", "1 of 1", "   1 │ "):
        assert shown in screen
    assert out.startswith("Invoices go to marketing. Refunds arrive by cheque.")
    assert "Agreed with finance." in out


@pytest.mark.parametrize("answers", [["d", "q"], ["d"], ["d", "d", "n"], ["s", "s"], ["x", "", "n", "q"]])
def test_leaving_the_walk_records_nothing(world, waiting, walk, answers):
    before = log(world)
    assert walk("editor", *answers)[0] == 1
    assert log(world) == before


def test_the_walk_is_bound_to_the_draft_that_it_showed(world, waiting, walk):
    def meanwhile():
        world.gate().resume_sync("run", [Decision.delete(blocking(waiting)[0], by="counsel")])
        return "y"

    code, _, screen = walk("editor", "s", "k", "Agreed.", meanwhile, "x", "Too late.", "y")
    assert code == 1
    assert "older draft" in screen
    taken = [(each.decision.by, each.decision.action) for each in Store(world.path).report("run").decisions]
    assert taken == [("counsel", "delete"), ("editor", "reject")]


def test_the_walk_takes_a_new_draft_and_survives_a_wrong_name(world, waiting, walk):
    (world.folder / "new.md").write_text(TRUE)
    code, out, _ = walk("editor", "n", str(world.folder / "nope.md"), "n", str(world.folder / "new.md"))
    assert code == 0
    assert out.startswith(TRUE)


def test_a_draft_cannot_act_on_the_terminal(world, walk, agentgate):
    world.gate().run_sync("Backups live upstairs \x1b[2J\x9b\u202e now.\n", run_id="run")
    screens = [*walk("editor", "v", "q")[1:], *agentgate("runs", "--store", world.path)[1:]]
    assert not set("\x1b\x9b\u202e") & set("".join(screens))
    assert "\\x1b[2J" in screens[1]
