"""What runs share of a source, in memory and on disk, and what they must not."""

import asyncio
import copy
import json
import os
import threading
from collections import Counter
from pathlib import Path

import pytest

from agentgate import Documents, Folder, Source, Verifier
from agentgate.cli import main
from agentgate.codeindex import python, saved, segments
from agentgate.sources import Listing, Stamp, cache

CODE = "class Orders:\n    def fetch_order(self): ...\n\n\nMAX_RETRIES = 3\n"
DRAFT = "Call `Orders.fetch_order()`. `MAX_RETRIES` defaults to 3."
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C3"


def verdicts(report):
    assert not report.error
    return {claim.quote: claim.verdict for claim in report.claims}


class Counted(Source):
    def __init__(self, files, changed_ns=None):
        self.files, self.changed_ns, self.reads, self.threads = files, changed_ns, Counter(), set()

    def listing(self):
        self.threads.add(threading.current_thread())
        if self.changed_ns is None:
            return Listing.of(self.files)
        return Listing({path: Stamp(len(text), self.changed_ns, 1) for path, text in self.files.items()})

    def read(self, path):
        self.reads[path] += 1
        return self.files[path]


@pytest.fixture
def work(monkeypatch):
    """Counts the files that are parsed and the segments that are built."""
    counts, parse, build = Counter(), python.parse, segments.Segment.of
    monkeypatch.setattr(python, "parse", lambda text: counts.update(["parsed"]) or parse(text))
    monkeypatch.setattr(segments.Segment, "of", lambda role, *rest: counts.update([role]) or build(role, *rest))
    return counts


def test_concurrent_runs_read_index_and_parse_once_whatever_else_each_has(work):
    source = Counted({"api.py": CODE})

    async def many():
        own = [[Documents({"order.md": f"Order {number}."})] * (number % 2) for number in range(12)]
        return await asyncio.gather(*(Verifier(sources=[source]).check(DRAFT, sources=each) for each in own))

    reports = asyncio.run(many())
    assert (source.reads, work["parsed"], work["code"]) == ({"api.py": 1}, 1, 1)
    assert [each.claims[0].evidence[0].locator for each in reports[:2]] == ["api.py:2", "counted/api.py:2"]
    assert threading.current_thread() not in source.threads


@pytest.mark.parametrize("changed_ns", [None, 2**62], ids=["a new stamp", "the same stamp, too recent to trust"])
def test_an_edit_is_seen(changed_ns):
    source = Counted({"api.py": CODE}, changed_ns)
    verifier = Verifier(sources=[source])
    assert verdicts(verifier.check_sync(DRAFT))["3"] == "PASS"
    source.files["api.py"] = CODE.replace("3", "5")
    assert verdicts(verifier.check_sync(DRAFT))["3"] == "FAIL"


def test_after_many_edits_and_deletions_a_report_is_that_of_a_new_source():
    source = Counted({"api.py": CODE})
    for step in range(25):
        source.files[f"m{step % 12}.py"] = f"def handle_event_{step}(): ...\n"
        source.files.pop(f"m{step * 5 % 17}.py", None)
        draft = " ".join(f"Call `handle_event_{each}()` and `handle_events_{each}()`." for each in (0, step - 3, step))
        fresh = Verifier(sources=[Counted(dict(source.files))]).check_sync(draft)
        assert Verifier(sources=[source]).check_sync(draft).claims == fresh.claims


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_of_one_runs_draft_is_hidden_from_that_run_alone(order):
    sentence = "The trial lasts 14 days."
    verifier = Verifier(sources=[Counted({"copy.md": f"{sentence}\n\nWelcome.", "other.md": "Returns are free."})])
    for draft, verdict in [(f"{sentence}\n\nWelcome.", "UNVERIFIABLE"), (sentence, "PASS")][::order] * 2:
        assert verdicts(verifier.check_sync(draft)).get("14 days") == verdict


def test_a_runs_own_documents_reach_no_other_run():
    verifier, draft = Verifier(sources=[Documents({"api.py": CODE})]), "Call `refund_order()`."
    own = Documents({"own.py": "def refund_order(): ..."})
    assert set(verdicts(verifier.check_sync(draft, sources=[own])).values()) == {"PASS"}
    assert "PASS" not in verdicts(verifier.check_sync(draft)).values()


def test_past_its_bounds_the_cache_reads_again_and_reports_the_same(monkeypatch):
    expected = Verifier(sources=[Counted({"api.py": CODE})]).check_sync(DRAFT).claims
    monkeypatch.setattr(cache, "_TEXT_CHARS", 0)
    monkeypatch.setattr(cache, "_RESULT_BYTES", 0)
    source = Counted({"api.py": CODE})
    assert Verifier(sources=[source]).check_sync(DRAFT).claims == expected
    assert source.reads["api.py"] > 1


def test_a_source_that_has_been_used_can_still_be_copied():
    source = Documents({"api.py": CODE})
    expected = Verifier(sources=[source]).check_sync(DRAFT).claims
    assert Verifier(sources=[copy.deepcopy(source)]).check_sync(DRAFT).claims == expected


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AGENTGATE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("agentgate.sources.library.is_settled", lambda _: True)
    Path("src").mkdir()
    Path("src/api.py").write_text(f'{CODE}TOKEN = "{TOKEN}"\n')
    Path("src/more.py").write_text("def list_orders(): ...\n")
    Path("src/plan.md").write_text(f"{DRAFT} Call `list_orders()` or `zanzibar_quota()`.")
    Path("src/other.md").write_text("Quetzalcoatl has `xylophone_count()`.")

    def run(*arguments, document="src/plan.md"):
        main(["check", document, "--source", "src", "--format", "json", *arguments])
        out, errors = capsys.readouterr()
        return json.loads(out)["claims"], errors

    return run


def indexes():
    return list(Path("cache").glob("*/*"))


def test_a_second_command_parses_nothing_and_sees_an_edit(check, work):
    first = check()
    work.clear()
    assert check() == first
    assert not work
    Path("src/api.py").write_text(CODE.replace("3", "55"))
    assert check() == check("--no-cache") != first


def test_the_index_is_private_and_holds_no_secret_and_no_word_of_a_document(check):
    check()
    check(document="src/other.md")
    (index,) = indexes()
    assert os.name == "nt" or not (index.stat().st_mode | index.parent.stat().st_mode) & 0o077
    assert b"fetch_order" in index.read_bytes()
    assert not [each for each in (TOKEN[4:], "zanzibar", "Quetzal", "xylophone") if each.encode() in index.read_bytes()]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-9], lambda data: data.replace(b"fetch_order", b"fetch_other")],
    ids=["emptied", "cut short", "changed"],
)
def test_a_damaged_index_is_rebuilt_without_a_word(check, work, damage):
    first = check()
    indexes()[0].write_bytes(damage(indexes()[0].read_bytes()))
    assert check() == first
    work.clear()
    assert check() == first
    assert not work


def test_another_releases_index_is_not_used(check, work, monkeypatch):
    check()
    monkeypatch.setattr(saved, "_release", lambda: b"another")
    work.clear()
    check()
    assert work["parsed"]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_no_index_is_kept_where_it_is_refused_shared_unwritable_or_inside_the_source(check, monkeypatch):
    first = check("--no-cache")
    Path("open/index").mkdir(parents=True)
    Path("open/index").chmod(0o777)
    for folder in ("open", "src/cache", "src/api.py", "/dev/null"):
        monkeypatch.setenv("AGENTGATE_CACHE_DIR", folder)
        assert check() == first
    assert not list(Path().rglob("*.db"))


def test_the_least_recently_used_index_makes_room(check, monkeypatch):
    check()
    (old,) = indexes()
    old.write_bytes(bytes(99_999))
    monkeypatch.setattr(saved, "_MOST_BYTES", 100_000)
    with saved.saved_indexes([folder := Folder("src/more.py")]):
        Verifier(sources=[folder]).check_sync(DRAFT)
    assert len(indexes()) == 1
    assert not old.exists()
