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


@pytest.fixture
def review(agentgate):
    return lambda *flags: agentgate("review", "run", "--gate", "tests.store.world:gate", *flags)


@pytest.fixture
def walk(monkeypatch, review):
    """Reviews as if on a terminal. An answer may be a function, which is called while the question is on screen."""

    def run(*answers):
        left = list(answers)

        def typed():
            if not left:
                raise EOFError
            answer = left.pop(0)
            return answer() if callable(answer) else answer

        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setattr("builtins.input", typed)
        monkeypatch.setattr("agentgate.cli.commands.review._is_at_terminal", lambda: True)
        outcome = review()
        assert not left
        return outcome

    return run
