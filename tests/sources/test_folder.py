import os
import subprocess
import sys

import docx
import pytest
from reportlab.pdfgen.canvas import Canvas

from agentgate import Document, Documents, Folder
from agentgate.codeindex import SymbolTable
from agentgate.codeindex.lockfiles import Inventory
from agentgate.core.errors import InputError, OutOfBounds, ToolError, UsageError
from agentgate.sources.file_tools import glob, grep, read_file
from agentgate.sources.library import Library


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    return tmp_path / "repo"


def library_of(root, files, **options):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Library([Folder(root, **options)])


def test_gitignore_applies_at_each_level_and_a_miss_says_so(repo):
    ignores = {".gitignore": "\ufeff*.log\r\nbuild/\r\n", "api/.gitignore": "!keep.log\n"}
    library = library_of(repo, ignores | {"a.log": "needle", "build/b.py": "needle", "api/keep.log": "kept"})
    assert set(library.paths) == {*ignores, "api/keep.log"}
    assert ".gitignore excludes" in grep(library, "needle").text


def test_the_enclosing_repository_is_obeyed_unless_it_ignores_the_source_itself(repo):
    library_of(repo, {".git/HEAD": "", ".gitignore": "*.log\nout/", "api/a.log": "", "api/a.py": "", "out/b.py": ""})
    assert list(Library([Folder(repo / "api")]).paths) == ["a.py"]
    assert list(Library([Folder(repo / "out")]).paths) == ["b.py"]


@pytest.mark.parametrize("name", [".env", ".env.production", "deploy/id_rsa", "tls.pem", ".aws/config", "secrets.yaml"])
def test_secret_files_are_neither_listed_nor_read(repo, name):
    library = library_of(repo, {name: "needle", ".env.example": "PORT=1"})
    assert list(library.paths) == [".env.example"]
    with pytest.raises(OutOfBounds):
        read_file(library, name)


def test_a_private_key_is_withheld_whatever_its_file_is_called(repo):
    key = "-----BEGIN PRIVATE KEY-----\n" + "MII" + "A" * 61 + "\n-----END PRIVATE KEY-----"
    library = library_of(repo, {"notes.txt": f"{key}\nafter"})
    assert "AAAA" not in read_file(library, "notes.txt").text
    assert grep(library, "after").text == "notes.txt:4: after"


def test_links_work_only_while_they_stay_inside(repo):
    library_of(repo.with_name("repo-old"), {"a.txt": "needle"})
    (repo / "link").symlink_to(repo.with_name("repo-old") / "a.txt")
    (repo / "inside").symlink_to("b.txt")
    (repo / "alias").symlink_to(".env")
    (repo / "loop").symlink_to(".")
    library = library_of(repo, {"b.txt": "fine", ".env": "needle"})
    assert set(library.paths) == {"b.txt", "inside"}
    assert "fine" in read_file(library, "inside").text
    assert grep(library, "needle").passages == ()
    for path in ("link", "alias", "../repo-old/a.txt", "../repo-old/*"):
        for call in (read_file, glob, lambda library, path: grep(library, "needle", path=path)):
            with pytest.raises(OutOfBounds):
                call(library, path)


def test_a_file_swapped_for_a_link_after_listing_is_not_read(repo):
    (repo.parent / "outside.txt").write_text("needle")
    library = library_of(repo, {"a.txt": "fine"})
    (repo / "a.txt").unlink()
    (repo / "a.txt").symlink_to(repo.parent / "outside.txt")
    assert library.read("a.txt") == ""
    assert "a.txt" in library.gaps


def test_a_pipe_is_skipped_and_an_oversized_file_is_a_gap(repo):
    os.mkfifo(repo / "pipe")
    library = library_of(repo, {"big.txt": "needle " * 10, "blob.bin": b"\x81\0needle"}, max_file_bytes=20)
    assert "proves no absence" in grep(library, "needle").text
    assert list(library.gaps) == ["big.txt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_give_the_same_line(repo, encoding, ending):
    library = library_of(repo, {"a.txt": f"one{ending}café{ending}".encode(encoding)})
    assert grep(library, "café").text == "a.txt:2: café"


def test_a_missing_or_secret_source_is_refused(repo):
    (repo / ".env").write_text("")
    for name in ("absent", ".env"):
        with pytest.raises(InputError):
            Folder(repo / name)


def test_documents_are_served_as_text_with_places(repo):
    word = docx.Document()
    word.add_heading("Refunds")
    word.add_paragraph("A needle in Word.")
    word.save(repo / "a.docx")
    canvas = Canvas(str(repo / "b.pdf"))
    for text in ("Cover", "A needle in PDF."):
        canvas.drawString(50, 700, text)
        canvas.showPage()
    canvas.save()
    library = library_of(repo, {"c.html": "<p>A <b>needle</b> in HTML.</p>", "~$a.docx": "Word's lock"})
    found = [f"{each.origin}:{each.line}" for each in grep(library, "needle").passages]
    assert [library.place(each) for each in found] == ['paragraph 1 under "Refunds"', "page 2", "paragraph 1"]
    assert not library.gaps


def test_templates_stay_as_they_are(repo):
    files = {"page.html": '<p id="needle">{{ name }}</p>', "templates/a.html": '<p id="needle">Hi</p>'}
    library = library_of(repo, files)
    assert len(grep(library, 'id="needle"').passages) == 2
    assert library.place("page.html:1") is None


def test_a_damaged_document_or_a_missing_extra_is_a_gap(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    library = library_of(repo, {"a.docx": "not a zip", "b.pdf": "%PDF-1.4"})
    assert "proves no absence" in grep(library, "needle").text
    assert "damaged" in library.gaps["a.docx"]
    assert "agentgate-verify[pdf]" in library.gaps["b.pdf"]


def test_a_pattern_that_would_hang_a_backtracking_engine_returns():
    library = Library([Documents({"a.txt": "a" * 100_000 + "!"})])
    assert grep(library, "(a+)+$", regex=True).passages == ()
    with pytest.raises(ToolError, match="RE2"):
        grep(library, r"(a)\1", regex=True)


def test_cut_off_answers_say_so_and_the_rest_can_be_read():
    library = Library([Documents({"a.txt": "line\n" * 600 + "last"})])
    first = read_file(library, "a.txt")
    assert "proves no absence. Read on with start_line=501" in first.text
    assert "Cut off" not in first.text[: first.passages[0].end]
    assert read_file(library, "a.txt", start_line=501).text.endswith("last")
    assert "Only the first 100" in grep(library, "line").text


def test_several_sources_are_told_apart_and_the_draft_is_no_evidence(repo):
    (repo / "copy.md").write_bytes(b"A needle.\r\n")
    library = Library([Folder(repo), Documents({"p.md": Document("needle", id="P-1")})], drafts=["A needle."])
    assert grep(library, "needle").text == "documents/p.md:1: needle"


def test_documents_take_only_text():
    with pytest.raises(UsageError, match="Give a string or a Document"):
        Documents({"a.md": b"bytes"})


def test_a_file_is_parsed_again_only_when_its_text_has_changed(tmp_path):
    source, file = Folder(tmp_path), tmp_path / "limits.py"
    file.write_text("MAX_RETRIES = 3\n")
    first = SymbolTable(Library([source])).file("limits.py")
    assert SymbolTable(Library([source])).file("limits.py") is first

    file.write_text("MAX_RETRIES = 5\n")
    assert SymbolTable(Library([source])).file("limits.py").member("MAX_RETRIES").value == 5
    hiding_it = Library([source], drafts=["MAX_RETRIES = 5"])
    assert SymbolTable(hiding_it).file("limits.py").members == []


def git(root, *arguments):
    command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.org", *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def tracked(repo):
    """A repository that tracks `api/kept.log` and `api/build/kept.py`, although it ignores their like."""
    names = ["app.py", "kept.log", "other.log", "build/kept.py", "build/other.py", "build/back.txt", "mine.py", "a.tmp"]
    library_of(repo, {".gitignore": "*.log\nbuild/\n!back.txt\n!a.tmp\n"} | {f"api/{name}": "x" for name in names})
    git(repo, "init")
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/exclude").write_text("/api/mine.py\n*.tmp\n")
    git(repo, "add", "-f", ".gitignore", "api/app.py", "api/kept.log", "api/build/kept.py")
    git(repo, "commit", "-m", "Start")
    return repo


@pytest.mark.parametrize("inside", ["", "api"])
@pytest.mark.parametrize("is_worktree", [False, True])
def test_a_folder_lists_what_git_lists(tracked, inside, is_worktree):
    if is_worktree:
        git(tracked, "worktree", "add", "../second")
        tracked = tracked.with_name("second")
        library_of(tracked, {"api/mine.py": "", "api/other.log": ""})
    listed = git(tracked / inside, "ls-files", "--cached", "--others", "--exclude-standard").split()
    library = Library([Folder(tracked / inside)])
    assert (sorted(library.paths), library.notes()) == (sorted(listed), [])
    assert any(path.endswith("build/kept.py") for path in listed)


def test_a_repository_within_the_folder_has_its_own_rules(tracked, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    monkeypatch.setenv("GIT_INDEX_FILE", "elsewhere/index")
    paths = library_of(tracked.parent, {".gitignore": "*.py"}).paths
    assert {"repo/api/kept.log", "repo/api/app.py"} <= set(paths)
    assert "repo/api/mine.py" not in paths


def test_nothing_that_the_repository_configures_is_run(tracked, tmp_path):
    program = tmp_path / "monitor"
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    program.chmod(0o755)
    git(tracked, "config", "core.fsmonitor", str(program))
    assert "api/kept.log" in Library([Folder(tracked)]).paths
    assert not (tmp_path / "ran").exists()
    git(tracked, "ls-files")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("cause", ["git is not installed", "`git ls-files` fails"])
def test_without_git_the_patterns_alone_decide_and_the_report_says_so(tracked, monkeypatch, cause):
    if "installed" in cause:
        monkeypatch.setenv("PATH", "")
    else:
        (tracked / ".git/index").write_text("damaged")
    library = Library([Folder(tracked / "api")])
    assert sorted(library.paths) == ["a.tmp", "app.py"]
    assert cause in library.notes()[0]


def test_each_skipped_link_is_named_and_one_that_leads_out_is_a_gap(repo):
    library_of(repo.with_name("common"), {"a.py": "", "a.png": ""})
    links = {"shared": "../common", "logo.png": "../common/a.png", "gone": "nowhere", "again": "src", "self": "self"}
    for name, target in links.items():
        (repo / name).symlink_to(target)
    library = library_of(repo, {"src/a.py": ""})
    assert all(f"{name} (a " in " ".join(library.notes()) for name in links)
    assert list(library.gaps) == ["shared"]


METADATA = "Metadata-Version: 2.1\nName: other\nVersion: 1.2.3\nRequires-Dist: django\n\nCall fetchOrder.\n"


@pytest.mark.parametrize(
    ("mark", "site"),
    [("pyvenv.cfg", "lib/python3.11/site-packages"), ("conda-meta/history", "Lib/site-packages")],
)
def test_an_environment_gives_only_versions_unless_it_is_the_source(repo, mark, site):
    installed = {
        f"{site}/other/__init__.py": "def fetchOrder(): ...",
        f"{site}/other-1.2.3.dist-info/METADATA": METADATA,
    }
    files = {f"tools/py/{path}": text for path, text in {mark: "", "bin/tool": "fetchOrder", **installed}.items()}
    library = library_of(repo, files | {"app.py": ""})
    inventory = Inventory(library)
    assert grep(library, "fetchOrder").passages == ()
    assert [(each.name, each.version) for (each,) in inventory.by_name.values()] == [("other", "1.2.3")]
    assert inventory.project() == []
    assert "tools/py/ (a virtual environment" in library.notes()[0]
    assert len(grep(Library([Folder(repo / "tools/py" / site)]), "fetchOrder").passages) == 2
    assert len(grep(Library([Folder(repo / "tools/py")]), "fetchOrder").passages) == 3


def test_an_environment_that_ignores_itself_is_left_out_like_any_ignored_folder(repo):
    files = {"v/pyvenv.cfg": "", "v/.gitignore": "*", "v/Lib/site-packages/a-1.dist-info/METADATA": METADATA}
    library = library_of(repo, files | {"app.py": ""})
    assert (list(library.paths), library.notes()) == (["app.py"], [])


@pytest.mark.parametrize(
    "lines",
    [
        "**/c\n!a/b\n",
        "c/**\n!c\n",
        "a/**/\n",
        "*\n!*/\n!*.py\n",
        "/*\n!/a/\na/*.log  \n",
        "[[:digit:]].py\n[x\n",
        "a[!x]b\n[!k].py\n",
        "\\#x\n#c\na/**/k.py\n",
        "caf\xe9.*\n",
    ],
)
def test_ignore_patterns_mean_what_they_mean_to_git(repo, lines):
    library_of(repo, dict.fromkeys(["a/b/c/k.py", "a/x.log", "a/k.py", "c/c/c", "1.py", "#x"], "x"))
    (repo / ".gitignore").write_bytes(lines.encode("latin-1"))
    git(repo, "init")
    assert set(Folder(repo).listing().files) == set(git(repo, "ls-files", "--others", "--exclude-standard").split())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_matched_like_any_other(repo):
    library_of(repo, {".gitignore": "*.log\n", "caf\udce9.log": "x", "caf\udce9.txt": "x"})
    assert set(Folder(repo).listing().files) == {".gitignore", "caf\udce9.txt"}


@pytest.mark.parametrize(
    "files",
    [
        {".gitignore": "*.py", ".gitattributes": "* text", "a.py": "SIZE = 1"},
        {"a.html": "<title>Shop</title><div id=app></div><noscript>Turn it on.</noscript><script>a < b</script>"},
    ],
)
def test_files_that_say_nothing_leave_a_source_empty(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="nothing to read"):
        Library([Folder(tmp_path)]).check_readable(has_tools=False)
    (tmp_path / "b.html").write_text("<div>Open daily.</div>")
    Library([Folder(tmp_path)]).check_readable(has_tools=False)
