import time

import pytest

from agentgate import Documents, Folder, Verifier
from agentgate.sources.catalogue import Catalogue
from agentgate.sources.library import Library


def seen(name, text):
    return Library([Documents({name: text})]).read(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "<!-- gone\n\n```\ngone\n```\ngone -->"),
        ("a.md", "a <!-- `gone\ngone --> b `c`"),
        ("a.md", "[//]: # (gone)\n[//]: # (gone)"),
        ("a.md", "a ~~gone `~~` gone\r\ngone~~ b"),
        ("a.md", "| a | b |\n|---|---|\n| ~~gone~~ | <del>gone</del> |"),
        ("a.md", "- a\n\n    <!-- gone -->"),
        ("a.md", "!!! note\n\n    ~~gone~~"),
        ("a.md", "<div hidden>\n\n<div>gone</div>\n\ngone\n\n</div>"),
        ("a.md", "a <span style='display: none'>gone</span> <S>gone</S> <script>gone()</script>"),
        ("a.md", "<p hidden>gone"),
        ("a.mdx", "<Tab>\n\n    {/* gone\n\n    gone */}\n\n    <p style={{display: 'none'}}>gone</p>\n</Tab>"),
        ("Refunds v1.2", "~~gone~~"),
        ("a.adoc", "////\r\n\r\ngone\r\n----\r\n////\r\n// gone"),
        ("a.adoc", "[comment]\n--\ngone\n\ngone\n--\n\n[comment]\ngone\ngone"),
        ("a.rst", ".. gone\n   gone\n\n   gone"),
        ("a.rst", "Title\n=====\n..\n   gone"),
        ("a.rst", ".. note::\n\n   a\n\n   .. TODO: gone"),
        ("a.html", "<!-- gone --><p hidden>gone <b>gone</b></p><del>gone</del>"),
    ],
)
def test_what_a_reader_does_not_see_is_no_evidence_and_lines_keep_their_numbers(name, text):
    lines = seen(name, f"{text}\n\nLast.").split("\n")
    assert "gone" not in "".join(lines)
    assert lines[text.count("\n") + 2 :] == ["Last."]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "`<!-- a -->` and ``~~b~~ ` {/* c */}``"),
        ("a.md", "~~~html\n<!-- a --> ~~b~~\n~~~\n\n    <del>c</del>\n\n> ```\n> <!-- d -->\n> ```"),
        ("a.md", r"\<!-- a --> \~~b~~, ~5 to ~9, a ~~ b ~~ c"),
        ("a.md", "Open with <!-- or ~~this\n\nand close~~ with -->"),
        ("a.md", '<p class="hidden-gem" style="color: red">a</p> <input hidden={false}>'),
        ("a.rst", ".. note:: a\n\n.. _b: c\n.. [1] d\n.. |e| replace:: f\n\n... h\n.. i"),
        ("a.rst", "Write::\n\n   .. a\n\n.. code-block:: rst\n\n   .. b\n\nTitle\n~~~~~"),
        ("a.html", '<script>a = "<!-- b -->"</script><input hidden name="token">'),
        ("a.py", "a = ~~b + ~~c  # <!-- d -->"),
    ],
)
def test_code_and_look_alikes_stay(name, text):
    assert seen(name, text) == text


def test_a_bare_comment_mark_hides_nothing_after_a_blank_line():
    assert seen("a.rst", "..\n\n   Quoted.") == "\n\n   Quoted."


@pytest.mark.parametrize("name", ["a.md", "a.html"])
@pytest.mark.parametrize("mark", ["a <!-- ", "{/* ", "<s>", "~~a ", "<a b='", "<script>", "` `` ~~ ", "<p hidden>"])
def test_marks_that_never_close_take_linear_time(mark, name):
    start = time.process_time()
    seen(name, "~~" + mark * 10_000)
    assert time.process_time() - start < 5


def test_a_converted_page_loses_its_struck_text_and_keeps_what_only_looks_like_it(tmp_path):
    (tmp_path / "a.html").write_text("<dl><dd><p>a ~~b~~ &lt;!-- c --&gt;</p><p><del>gone</del></p></dd></dl>")
    text = Library([Folder(tmp_path)]).read("a.html")
    assert "gone" not in text and "b" in text and "c" in text


def test_a_log_is_read_without_its_colours(tmp_path):
    (tmp_path / "run.log").write_bytes(b"\x1b[31m2 failed\x1b[0m, \x1b[32m12 passed\x1b[0m\n")
    assert Library([Folder(tmp_path)]).read("run.log") == "2 failed, 12 passed\n"


def test_padding_does_not_make_a_text_binary(tmp_path):
    for name, content in {"a.csv": b"Leeds\0\0,30\n", "b.bin": b"a\0\0b", "c.txt": b"\x81\0\1"}.items():
        (tmp_path / name).write_bytes(content)
    library = Library([Folder(tmp_path)])
    assert (dict(library.texts()), list(library.gaps)) == ({"a.csv": "Leeds,30\n"}, ["c.txt"])


def test_a_copy_of_the_draft_is_known_with_its_comments():
    draft = "Refunds take 30 days. <!-- check -->"
    assert Library([Documents({"a.md": draft})], drafts=[draft]).read("a.md") == ""


async def test_a_fetched_document_is_read_like_any_other():
    catalogue = Catalogue(Library([Documents({}, fetch=lambda name: "~~60~~30 days")]))
    assert (await catalogue.resolve("POL-1", 5)).document.text == "30 days"


def test_a_guessed_encoding_is_named(tmp_path):
    (tmp_path / "a.txt").write_bytes("Возврат принимается в течение 30 дней.".encode("cp1251"))
    assert "a.txt (cp1251)" in Verifier(sources=[Folder(tmp_path)]).check_sync("It takes 30 days.").notes[0]


def test_the_comments_of_code_in_asciidoc_stay():
    text = "----\n// kept\n////\n----\n\n```js\n// kept\n```\n\nSee https://shop.test."
    assert seen("a.adoc", text) == text
