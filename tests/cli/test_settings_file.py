"""Which pyproject.toml gives the settings."""

from pathlib import Path

import pytest

from agentgate.cli.settings import read_settings

TABLE, NO_TABLE = '[tool.agentgate]\nstakes = "{}"\n', '[project]\nname = "pkg"\n\n[tool.ruff]\n'


@pytest.mark.parametrize(
    ("files", "config", "stakes"),
    [
        ({"repo/pyproject.toml": TABLE.format("high")}, None, "high"),
        ({"repo/pyproject.toml": TABLE.format("high"), "repo/libs/pyproject.toml": ""}, None, "high"),
        ({"repo/pyproject.toml": TABLE.format("high")}, Path("pyproject.toml"), "high"),
        ({"repo/pyproject.toml": TABLE.format("high"), "repo/libs/pyproject.toml": TABLE.format("low")}, None, "low"),
        ({"pyproject.toml": TABLE.format("low")}, None, None),
    ],
    ids=["root", "two between", "named", "nearest wins", "outside the repository"],
)
def test_a_pyproject_with_no_table_hides_nothing(tmp_path, monkeypatch, files, config, stakes):
    for name, text in {"repo/.git/HEAD": "", "repo/libs/pkg/pyproject.toml": NO_TABLE, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path / "repo/libs/pkg")
    assert read_settings(config).get("stakes") == stakes
