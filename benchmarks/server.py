"""One process that checks drafts against the same large folder, again and again and many at once."""

import asyncio
import json
import resource
import statistics
import subprocess
import sys
import time

from benchmarks.processes import CORPUS, PLAN, ROOT, package

REPEATS, AT_ONCE = 3, 100
BEAT_SECONDS = 0.001


def _verifier():
    from agentgate import Folder, Verifier

    return Verifier(sources=[Folder(package())])


async def again():
    verifier, seconds = _verifier(), []
    for draft in (PLAN, PLAN, CORPUS / "drafts" / "anthropic.md"):
        start = time.process_time()
        await verifier.check(draft)
        seconds.append(time.process_time() - start)
    first, second, other = seconds
    return {"first_s": first, "second_s": second, "ratio": second / first, "other_draft_ratio": other / first}


async def watched(count):
    """From a cold start. Each check has a document of its own beside the folder."""
    from agentgate import Documents

    verifier, longest = _verifier(), 0

    async def beat():
        nonlocal longest
        while True:
            start = time.perf_counter()
            await asyncio.sleep(BEAT_SECONDS)
            longest = max(longest, time.perf_counter() - start - BEAT_SECONDS)

    async def check(number):
        report = await verifier.check(PLAN, sources=[Documents({"order.md": f"Order {number} has shipped."})])
        if report.error:
            raise RuntimeError(report.error)

    beating, start = asyncio.create_task(beat()), time.perf_counter()
    await asyncio.sleep(0)
    await asyncio.gather(*map(check, range(count)))
    beating.cancel()
    return {
        "seconds": time.perf_counter() - start,
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "longest_stall_ms": 1000 * longest,
    }


CASES = {"again": again, "one check": lambda: watched(1), f"{AT_ONCE} at once": lambda: watched(AT_ONCE)}


def measure():
    figures = {}
    for name in CASES:
        command = [sys.executable, "-m", "benchmarks.server", name]
        samples = [json.loads(subprocess.check_output(command, cwd=ROOT)) for _ in range(REPEATS)]
        figures[name] = {key: statistics.median(each[key] for each in samples) for key in samples[0]}
    return figures


if __name__ == "__main__":
    print(json.dumps(asyncio.run(CASES[sys.argv[1]]())))
