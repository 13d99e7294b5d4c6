from agentgate import Documents, Verifier


def test_the_report_says_what_was_not_read_of_the_draft(tmp_path):
    (tmp_path / "a.html").write_bytes(b'<meta charset="utf-8"><p>It costs \xa35.</p>')
    report = Verifier(sources=[Documents({"a.md": "Hello."})]).check_sync(tmp_path / "a.html")
    assert report.notes[0].startswith("Part of the draft was not read")
