import pytest

from agentgate.cli.main import main
from tests.store.world import World


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD", str(tmp_path))
    return World(tmp_path)


@pytest.fixture
def agentgate(capsys):
    """Runs the command in this process: its exit code, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        return main([str(each) for each in arguments]), *capsys.readouterr()

    return run
