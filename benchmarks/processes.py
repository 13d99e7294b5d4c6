"""Whole processes, timed from outside."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORPUS = ROOT / "benchmarks" / "corpus"
PLAN = CORPUS / "drafts" / "prefect.md"
CACHE = Path.home() / ".cache" / "agentgate-benchmarks"
PACKAGE = "prefect==3.9.8"


def timed(command, env=None):
    """Wall seconds and peak MiB. Exit 1 is a finding, for ripgrep and agentgate alike."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise RuntimeError(f"{command} ended with {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def timed_check(draft, source, cache=None):
    """With the default checks. Unless `cache` is the folder of an earlier run, there is no index on disk yet."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "agentgate", "check", draft, "--source", source]
        return timed(command, os.environ | {"AGENTGATE_CACHE_DIR": cache or scratch})


def package():
    """The package that the plan is about, unpacked. Nothing in it is run."""
    folder = CACHE / PACKAGE.replace("==", "-")
    if not folder.exists():
        flags = ["-q", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", folder]
        subprocess.run([sys.executable, "-m", "pip", "install", *flags, PACKAGE], check=True)
    return folder
