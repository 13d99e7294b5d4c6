"""What a GitChange serves, and what it withholds."""

import os
import time

import pytest

from agentgate import GitChange, InputError, Verifier
from agentgate.testing import FunctionModel, honest_verifier
from tests.change.kit import CANCEL, ORDERS, SUMMARY, commit, git, report, repository, served, write

PASSED = '<testcase classname="tests.test_orders" name="test_fetch"/>'
NOTES = "".join(f"Note {number}.\n" for number in range(20))


def summary(root, **options):
    return served(GitChange(root, **{"base": "main", **options}))[SUMMARY]


def test_committed_staged_unstaged_and_new_work_counts_and_the_bases_own_does_not(tmp_path):
    root = repository(tmp_path, {"a.txt": "a\n", "b.txt": "b\n", "old.txt": NOTES, ".gitignore": "*.tmp\n"})
    git(root, "switch", "main")
    commit(root, {"theirs.txt": "Theirs.\n"})
    git(root, "switch", "work")
    commit(root, {"orders.py": CANCEL}, "Parcels ship from York.")
    git(root, "rm", "-q", "a.txt")
    write(root, {"b.txt": "c\nd\n", "old.txt": None, "né w/[x].txt": NOTES, "logo.png": b"\x89PNG\0", "x.tmp": "x"})
    before = {path: path.read_bytes() for path in (root / ".git").rglob("*") if path.is_file()}
    texts = served(GitChange(root, base="main"))
    assert texts[SUMMARY].splitlines()[2:8] == [
        "5 files changed (1 added, 2 modified, 1 deleted, 1 renamed), with 5 lines added and 2 removed.",
        "file deleted: a.txt, 0 lines added and 1 removed",
        "file modified: b.txt, 2 lines added and 1 removed",
        "file added: logo.png, binary",
        "file renamed: old.txt to né w/[x].txt, 0 lines added and 0 removed",
        "file modified: orders.py, 3 lines added and 0 removed",
    ]
    assert texts["@git/changes/b.txt.diff"].endswith("@@ -1,1 +1,2 @@\n-b\n+c\n+d")
    assert git(root, "rev-parse", "HEAD").strip() in texts[SUMMARY]
    assert "York" not in str(texts)
    assert before == {path: path.read_bytes() for path in (root / ".git").rglob("*") if path.is_file()}


def test_a_subfolder_and_a_worktree(tmp_path):
    root = repository(tmp_path / "repo", {"api/a.py": "A = 1\n"})
    git(root, "worktree", "add", "../other", "main")
    write(tmp_path / "other", {"api/a.py": "A = 2\n", "api/b.py": "", "orders.py": CANCEL})
    said = summary(tmp_path / "other" / "api")
    assert "2 files changed" in said
    assert "attribute A changed in a.py: was A = 1, and is now A = 2" in said


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "def f(a): return 1\n", "def f(\n    a,\n):\n    return 2\n", "0 removed, 0 changed, 0 added"),
        ("a.py", "class C:\n def f(s): ...", "class C:\n def f(s, *r): ...", "function C.f changed in a.py"),
        ("a.py", "def f(): ...\n", "def f(:\n", "leave out 1 file that did not parse"),
        (
            "a.go",
            "package a\nfunc F() {}\n",
            "package a\nfunc F() error {}\n",
            "was func F(), and is now func F() error",
        ),
        ("a.go", "package a\n", "package a\ntype Id = string\n", "type Id added to a.go"),
        ("a.ts", "export function f() {}\n", "export function g() {}\n", "function f removed from a.ts"),
        ("test_a.py", "def test_a(): ...\ndef test_b(): ...", "def test_a(): ...", "deleted from test_a.py: test_b"),
        ("test_a.py", "def test_a(): ...", "@pytest.mark.skipif(\n  X)\ndef test_a(): ...", "1 newly skipped"),
        ("test_a.py", "def test_a(): ...", "pytestmark = pytest.mark.skip\ndef test_a(): ...", "1 newly skipped"),
        ("test_a.py", "def test_a(): pytest.skip()", "def test_a(): pytest.skip('no')", "0 newly skipped"),
        ("a_test.go", "package a\nfunc TestA(t *T) {\n}", "package a\nfunc TestA(t *T) {\nt.Skip()\n}", "go: TestA"),
        ("a.test.js", "it('pays', f)\nit('ships', f)", "it.skip('pays', f)", "1 deleted, 1 newly skipped"),
        ("a.test.js", "describe('a', () => {\n it('b', f)})", "xdescribe('a', () => {\n it('b', f)})", "1 newly"),
    ],
)
def test_definitions_and_tests(tmp_path, path, old, new, expected):
    write(repository(tmp_path, {path: old}), {path: new})
    assert expected in summary(tmp_path)


def test_a_repository_with_no_commit(tmp_path):
    git(tmp_path, "init", "-b", "main")
    write(tmp_path, {"orders.py": ORDERS})
    assert "function fetch_order added to orders.py" in summary(tmp_path)


def test_a_shallow_clone_works_once_it_reaches_the_merge_base(tmp_path):
    commit(origin := repository(tmp_path / "origin"), {"orders.py": CANCEL})
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", origin.as_uri(), "clone")
    assert "0 files changed" in summary(tmp_path / "clone", base="HEAD")
    with pytest.raises(InputError, match="git fetch --unshallow"):
        GitChange(tmp_path / "clone", base="main")
    git(tmp_path / "clone", "fetch", "--deepen=1")
    assert "1 file changed" in summary(tmp_path / "clone")


@pytest.mark.parametrize(
    ("at", "base", "named"), [("repo", "mian", "mian"), ("repo", "--all", "no branch"), (".", "main", "git repository")]
)
def test_a_wrong_place_or_base_is_refused(tmp_path, at, base, named):
    repository(tmp_path / "repo")
    with pytest.raises(InputError, match=named):
        GitChange(tmp_path / at, base=base)


def test_nothing_that_the_repository_configures_is_run(tmp_path):
    root = repository(tmp_path / "repo", {".gitattributes": "*.py diff=x filter=x\n*.txt filter=y\n", "a.txt": "a"})
    (program := root / ".git/hooks/post-index-change").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    keys = "diff.external diff.x.command diff.x.textconv filter.x.clean filter.y.process core.fsmonitor core.pager"
    for key in keys.split():
        git(root, "config", key, str(program))
    git(root, "config", "filter.x.required", "true")
    write(root, {"orders.py": CANCEL, "new.py": "", "a.txt": "b"})
    assert "3 files changed" in summary(root)
    assert not (tmp_path / "ran").exists()


def test_secrets_and_comments_stay_out_of_diffs(tmp_path):
    token, row = (
        "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5",
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n",
    )
    key = "-----BEGIN PRIVATE KEY-----\n" + row * 20 + "{}" + row * 20 + "-----END PRIVATE KEY-----\n"
    before = {
        ".env": "A=hunter2\n",
        ".aws/a": "hunter2\n",
        "id_rsa": NOTES,
        "a.py": f'T = "{token}"',
        "k.txt": key.format(""),
    }
    root = repository(tmp_path / "repo", before)
    write(tmp_path, {"outside.txt": "hunter2"})
    (root / "link.txt").symlink_to(tmp_path / "outside.txt")
    write(root, {".env": "A=hunter3\n", ".aws/a": None, "a.py": "T = 1", "k.txt": key.format(row[1:])})
    write(root, {"a.md": "Hello. <!-- hunter4 -->", "@git/summary.log": "hunter5", "id_rsa": None})
    texts = str(served(GitChange(root, base="main")))
    assert "file modified: .env" in texts
    assert [each for each in (token, "hunter", row[5:25], "Note 1") if each in texts] == []


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        (  # pytest
            f'{PASSED}<testcase><skipped type="pytest.xfail"/></testcase><testcase><error/></testcase>',
            "3 tests in all, 1 passed, 0 failed, 1 errored, 0 skipped, 1 xfailed.",
        ),
        (  # jest-junit
            '<testcase classname=" cart adds" name=" cart adds"><failure>Error: no\n  at a.js</failure></testcase>',
            "test failed: cart adds (Error: no at a.js)",
        ),
        (  # gotestsum
            '<properties/><testcase classname="a/b" name="TestA/x"><skipped message="slow"/></testcase>',
            "test skipped: TestA/x in a/b (slow)",
        ),
        ('<testcase status="notrun"/><testcase status="fail"/>', "0 passed, 1 failed, 0 errored, 1 skipped"),  # CTest
        ('<testcase><skipped type="todo"/><failure/></testcase>', "0 failed, 0 errored, 0 skipped, 1 xfailed"),  # Node
        ("<testcase><flakyFailure/></testcase>", "1 passed, 0 failed"),  # Surefire
        (f'<error message="no database"/>{PASSED}', "test errored: the suite (no database)"),
        (f'<testsuite name="a.test.js" errors="1"/>{PASSED}', "1 passed, 0 failed, 1 errored"),
        ('<testcase xmlns="urn:x" name="a"><failure message="\x1b[31mno"/></testcase>', "test failed: a (no)"),
        (f'<testsuite tests="458">{PASSED}</testsuite>', "1 test in all, 1 passed"),
    ],
)
def test_results_are_counted_from_the_cases(tmp_path, cases, expected):
    report(repository(tmp_path) / "junit.xml", cases)
    said = summary(tmp_path, junit="junit.xml")
    assert expected in said
    assert "0 files changed" in said


@pytest.mark.parametrize("fault", ["edited", "deleted", "missing", "cut off", "another format"])
def test_results_that_do_not_count_are_a_gap(tmp_path, fault):
    root = repository(tmp_path, {"lib/a.py": ""})
    change, later = GitChange(root, junit=report(root / "junit.xml", PASSED)), (time.time() + 120,) * 2
    write(root, {"summary.md": "Written after the tests."})
    os.utime(root / "summary.md", later)
    assert "test_fetch" in str(served(change))
    edits = {"missing": None, "cut off": "<testsuites>", "another format": "<coverage/>"}
    write(
        root, {"junit.xml": edits[fault]} if fault in edits else {"lib/a.py": None if fault == "deleted" else "A = 1"}
    )
    if fault not in edits:
        os.utime(root / ("lib" if fault == "deleted" else "lib/a.py"), later)
    assert "test_fetch" not in str(served(change))
    notes = Verifier(sources=[change]).check_sync("Tests pass.").notes
    assert [note for note in notes if note.startswith("Not searched") and "run the tests again" in note]


def test_the_facts_of_a_huge_change_fit_in_the_first_message(tmp_path):
    root = repository(tmp_path, {"rows.txt": "".join(f"row {n}\n" for n in range(100_000))})
    write(root, {"rows.txt": "".join(f"row {n * (n % 2)}x\n".replace("1x", "1") for n in range(100_000))})
    write(root, {"orders.py": CANCEL, **{f"z/m{n}.py": f"def f{n}(): ...\n" for n in range(300)}})
    change, asked = GitChange(root, junit=report(root / "junit.xml", PASSED * 5000)), []

    async def respond(request):
        asked.append(request.messages[0].text)
        return await honest_verifier().respond(request)

    for draft in ("You are welcome!", "I added `cancel_order`."):
        Verifier(FunctionModel(respond), sources=[change]).check_sync(draft)
    assert all("302 files changed" in each and "5000 passed" in each for each in asked)
    assert (len(asked[0]) < 15_000, "+def cancel_order" in asked[0], "+def cancel_order" in asked[-1]) == (
        True,
        False,
        True,
    )
    texts = served(change)
    assert "z/m99.py" in texts["@git/files.log"]
    assert "+row 99999x" in texts["@git/changes/rows.txt.diff"]


def test_a_diff_follows_its_base_although_its_file_is_untouched(tmp_path, monkeypatch):
    monkeypatch.setattr("agentgate.sources.library.is_settled", lambda _: True)
    root = repository(tmp_path, {"a.txt": "one\n"})
    commit(root, {"a.txt": "two\n"})
    write(root, {"a.txt": "three\n"})
    source = GitChange(root)
    assert served(source)["@git/changes/a.txt.diff"].endswith("-two\n+three")
    git(root, "reset", "--soft", "HEAD~")
    assert served(source)["@git/changes/a.txt.diff"].endswith("-one\n+three")


def ran_tests(root):
    """A report that is newer than all that exists, and older than whatever follows."""
    path = report(root.parent / "junit.xml", PASSED, seconds_from_now=0)
    while path.stat().st_ctime_ns <= path.stat().st_mtime_ns:
        path.chmod(0o644)  # until the file system's clock has moved on
    return path


@pytest.mark.parametrize(
    "edit",
    [
        lambda root: (root / "new/helper.py").unlink(),
        lambda root: git(root, "rm", "orders.py"),
        lambda root: write(root, {"big.txt": "x" * 2000}),
        lambda root: ((root / "current.py").unlink(), (root / "current.py").symlink_to("new/helper.py")),
    ],
    ids=["a new file is deleted", "git rm", "too large to read", "a link is turned"],
)
def test_any_edit_after_the_tests_voids_their_results(tmp_path, edit):
    root = repository(tmp_path / "repo")
    write(root, {"new/helper.py": "", "new/kept.py": ""})
    (root / "current.py").symlink_to("orders.py")
    junit = ran_tests(root)
    assert "1 passed" in summary(root, junit=junit)
    edit(root)
    assert "older than the last edit" in summary(root, junit=junit, max_file_bytes=1000)


def test_what_is_no_part_of_the_work_is_no_edit(tmp_path):
    root = repository(tmp_path / "repo")
    write(tmp_path, {"my-ignores": ".idea/\n"})
    git(root, "config", "core.excludesFile", str(tmp_path / "my-ignores"))
    write(root, {"orders.py": CANCEL})
    junit = ran_tests(root)
    git(root, "commit", "-am", "Cancel.")
    write(root, {".idea/workspace.xml": "<a/>", "summary.txt": "Done."})
    said = summary(root, junit=junit, aside="summary.txt")
    assert ("1 file changed" in said, "1 passed" in said) == (True, True)


def test_a_folder_of_reports_is_read(tmp_path):
    (repository(tmp_path) / "reports").mkdir()
    for name in "ab":
        report(tmp_path / f"reports/TEST-{name}.xml", PASSED)
    assert "2 tests in all" in summary(tmp_path, junit="reports")


PYTHON = "import pytest\ndef test_a(): pass\n"
JEST = 'it("a", f)\nit.each([1, 2])("b %i", f)\n'


@pytest.mark.parametrize(
    ("name", "before", "after", "count"),
    [
        ("test_a.py", PYTHON, f'{PYTHON}numpy = pytest.importorskip("numpy")\n', 1),
        ("test_a.py", PYTHON, PYTHON.replace("pass", 'skip("later")'), 1),
        ("test_a.py", PYTHON, PYTHON.replace("pass", "raise unittest.SkipTest()"), 1),
        ("test_a.py", PYTHON, f'{PYTHON}slow = pytest.mark.skipif(True, reason="")\n', 0),
        ("a.test.js", JEST, JEST.replace("it(", "it.only("), 1),
        ("a.test.js", JEST, JEST.replace("it.each", "it.skip.each"), 1),
        ("a.test.js", JEST, JEST.replace("it(", "it.skipIf(isCI())("), 1),
        ("a.test.js", JEST, JEST.replace('"a",', '"a", { skip: true },'), 1),
        ("a.test.js", JEST, JEST.replace('"a",', '"a", { skip: false },'), 0),
    ],
)
def test_each_way_to_skip_a_test_counts(tmp_path, name, before, after, count):
    write(repository(tmp_path, {name: before, ".gitattributes": "* -diff\n"}), {name: after})
    assert f"0 deleted, {count} newly skipped, 0 new" in summary(tmp_path)


def test_a_sparse_checkout_and_an_order_of_diffs_are_no_obstacle(tmp_path):
    root = repository(tmp_path, {"other/a.py": "A = 1\n"})
    git(root, "sparse-checkout", "set", "mine")
    git(root, "config", "diff.orderFile", "missing")
    write(root, {"third/b.py": "B = 1\n"})
    assert "1 file changed (1 added" in summary(root)


@pytest.mark.parametrize("junit", ["reports", "reports/*.xml", "**/*.xml"])
@pytest.mark.parametrize(("other", "said"), [("<coverage/>", "2 tests in all"), ("", "no current test results")])
def test_other_xml_beside_the_reports_is_passed_over_but_a_damaged_file_is_not(tmp_path, junit, other, said):
    write(repository(tmp_path), {"reports/other.xml": other, ".gitignore": "reports/"})
    for name in "ab":
        report(tmp_path / f"reports/TEST-{name}.xml", PASSED)
    assert said in summary(tmp_path, junit=junit)


@pytest.mark.parametrize(
    "update", [("rebase", "origin/main"), ("merge", "origin/main"), ("merge", "--no-commit", "origin/main")]
)
def test_what_came_in_from_the_base_is_not_the_work_although_the_local_branch_is_behind(tmp_path, update):
    git(repository(tmp_path / "origin"), "switch", "main")
    git(tmp_path, "clone", "origin", "clone")
    git(clone := tmp_path / "clone", "switch", "-c", "mine")
    commit(clone, {"orders.py": CANCEL})
    commit(tmp_path / "origin", {"theirs.py": "def refund(): ...\n"})
    git(clone, "fetch")
    git(clone, *update)
    assert "1 file changed" in (said := summary(clone))
    assert "theirs.py" not in said
