"""agentgate beside other frameworks, each in its own virtual environment, on the same job in the same run."""

import json
import os
import statistics
import subprocess
import sys

from benchmarks.processes import CACHE, ROOT

REPEATS = 3
PEERS = {
    "pydantic_ai": ["pydantic-ai-slim==2.82.0"],
    "openai_agents": ["openai-agents==0.28.0"],
    "langgraph": ["langgraph==1.3.6", "langchain-core==1.9.6"],
}
IMPORTS = {
    "agentgate": "from agentgate import Drafter, Finalizer, Gate, Verifier",
    "pydantic_ai": "from pydantic_ai import Agent",
    "openai_agents": "from agents import Agent, Runner, function_tool",
    "langgraph": "from langgraph.graph import StateGraph; from langgraph.prebuilt import ToolNode",
}
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def _python(name):
    if name not in PEERS:
        return sys.executable
    folder = CACHE / f"venv-{name}"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *PEERS[name]], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def _sample(name):
    timed_import = (
        f"import time; start = time.process_time(); {IMPORTS[name]}; "
        """print('{"import_ms": %f}' % (1000 * (time.process_time() - start)))"""
    )
    figures = {}
    for arguments in (
        *(["-m", "benchmarks.worker", kind, name] for kind in ("alone", "together")),
        ["-c", timed_import],
    ):
        figures |= json.loads(
            subprocess.check_output([_python(name), *arguments], cwd=ROOT, env=os.environ | NO_TELEMETRY)
        )
    return figures


def measure():
    # Taking turns spreads any change in the machine's load over all of them.
    rounds = [{name: _sample(name) for name in IMPORTS} for _ in range(REPEATS)]
    figures = {
        name: {key: statistics.median(each[name][key] for each in rounds) for key in rounds[0][name]}
        for name in IMPORTS
    }
    compared = ("cpu_ms", "together_cpu_s", "together_mib", "import_ms")
    ratios = {key: figures["agentgate"][key] / min(figures[name][key] for name in PEERS) for key in compared}
    return {**figures, "agentgate / best peer": ratios}
