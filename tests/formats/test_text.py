import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate import InputError, formats
from agentgate.formats import decode, read_bytes, read_file, read_source

DRAFT = "# Café\r\n\r\nMüller’s “plan” costs €5 – or less.\rDone.\n"


@pytest.mark.parametrize(
    "data",
    [
        *(DRAFT.encode(each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        f"\ufeff{DRAFT}".encode("utf-16-be"),
    ],
)
def test_each_encoding_gives_the_same_text_and_line_endings(data, tmp_path):
    (tmp_path / "plan.md").write_bytes(data)
    file = read_file(tmp_path / "plan.md")
    assert (file.text, file.path) == (DRAFT, tmp_path / "plan.md")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zwroty przyjmujemy w ciągu 30 dni od dostawy. Magazyn jest w Łodzi.", "cp1250"),
        ("Zwroty przyjmujemy w ciągu 30 dni od dostawy. Magazyn jest w Łodzi.", "iso-8859-2"),
        ("Возврат принимается в течение 30 дней после доставки.", "cp1251"),
        ("Возврат принимается в течение 30 дней после доставки.", "koi8-r"),
        ("退款须在交货后30天内提出。", "gbk"),
        ("返品は配達後30日以内に受け付けます。", "shift_jis"),
        ("The fee is £25 a month.", "cp1252"),
        ("x = 1\n" * 60_000 + "The café is Müller’s.", "cp1252"),
    ],
    ids=lambda value: value[-10:],
)
def test_a_legacy_encoding_is_read_and_the_guess_is_named(text, encoding):
    file = read_bytes(text.encode(encoding), "plan.md")
    assert file.text == text
    assert "encoding was guessed" in file.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "é",
        "x" * 300_000 + "é",
        '`<meta charset="iso-8859-2">` in Łódź',
        "a +AGE- ~{<:Ky2;S{#,~}",
        "GIF89a is a format",
        "\b\b\x1b$B\x1b(B",
    ],
    ids=lambda text: text[-10:],
)
def test_utf8_that_looks_like_something_else(text):
    assert decode(text.encode()) == text
    assert not read_bytes(text.encode(), "plan.md").notes


@pytest.mark.parametrize(
    ("label", "text", "encoding"),
    [
        ("iso-8859-2", "Łódź", "iso-8859-2"),
        ("iso-8859-1", "“€5”", "cp1252"),
        ("gb2312", "镕", "gbk"),
        ("iso-8859-2", "Łódź", "utf-8-sig"),
        ("iso-8859-2", "Łódź", "utf-16"),
        ("nonsense", "Łódź", "utf-8"),
    ],
)
@pytest.mark.parametrize("name", ["a.html", "standard input"])
def test_html_is_read_as_a_browser_reads_it(name, label, text, encoding):
    file = read_bytes(f'<html><meta charset="{label}"><p>{text}</p>'.encode(encoding), name)
    assert (file.text, file.notes) == (f"{text}\n", ())


def test_html_that_is_not_what_it_declares_is_named():
    assert "not in utf-8" in read_bytes('<meta charset="utf-8"><p>£5</p>'.encode("cp1252"), "a.html").notes[0]


def test_terminal_codes_are_left_out():
    log = b"\x1b[1;31m2 failed\x1b(B\x1b[m in \x1b]8;;file:///a\x1b\\a.py\x1b]8;;\x07\x1b[2K\n"
    assert read_bytes(log, "run.txt").text == "2 failed in a.py\n"


@settings(max_examples=400, derandomize=True, database=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff\0")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("café ".encode() + "café".encode("cp1252"), "encoding is damaged"),
        ("plan".encode("utf-16-le"), "no byte order mark"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password"),
        (b"{\\rtf1 plan}", "RTF"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"%PDF-1.7 cut off", "damaged"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(data, message):
    with pytest.raises(InputError, match=f"Cannot read plan.md. .*{message}"):
        read_bytes(data, "plan.md")


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "absent.md", tmp_path):
        with pytest.raises(InputError, match="Check the path"):
            read_file(path)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_TEXT_CHARS"])
def test_size_limits(limit, monkeypatch):
    monkeypatch.setattr(formats, limit, 10)
    assert read_bytes(b"a" * 10, "plan.md").text == "a" * 10
    with pytest.raises(InputError, match="Split it"):
        read_bytes(b"a" * 11, "plan.md")


@pytest.mark.parametrize(
    ("encoding", "sentence"),
    [
        ("cp1250", "Zażółć gęślą jaźń, a potem idź po świeże bułki."),
        ("cp1251", "Возврат принимается в течение года."),
    ],
)
def test_letters_that_come_late_decide_the_encoding(encoding, sentence):
    text = "GET /orders 200\n" * 9000 + sentence
    assert read_bytes(text.encode(encoding), "a.log").text.endswith(sentence)


@pytest.mark.parametrize("shown", [{"text/markdown": "Fee: 5<!-- 6 -->"}, {"text/html": ["<p>Fee: ", "5</p>"]}])
def test_a_notebooks_rich_output_is_read_as_it_is_shown(shown):
    cell = {"cell_type": "code", "source": "show()", "outputs": [{"data": {"text/plain": "<object>", **shown}}]}
    assert read_source(json.dumps({"cells": [cell]}).encode(), "a.ipynb").text.endswith("# Output: Fee: 5\n")
