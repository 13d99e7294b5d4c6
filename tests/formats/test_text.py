import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate import formats
from agentgate.core.errors import InputError
from agentgate.formats import decode, read_bytes, read_file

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
    assert read_file(tmp_path / "plan.md") == formats.FileText(DRAFT, tmp_path / "plan.md")


@settings(max_examples=400, derandomize=True, database=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("退款期限为三十天".encode("gbk"), "Save it as UTF-8"),
        ("ok\nПолитика возврата".encode("cp1251"), "Line 2 is in another encoding"),
        ("café ".encode() + "café".encode("cp1252"), "mixes two"),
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
