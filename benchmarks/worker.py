"""One measurement of one framework, in a process of its own: `python -m benchmarks.worker KIND NAME`."""

import asyncio
import json
import resource
import statistics
import sys
import time

from benchmarks import contenders
from benchmarks.job import CLAIMS, PLAYBACK, Playback

WARM_UPS, RUNS = 5, 40
AT_ONCE, MODEL_LATENCY = 200, 0.05


async def one_run(script, run, latency=0):
    PLAYBACK.set(playback := Playback(script, latency))
    text = await run()
    if "bogus" in text or not any(f"{count} PASS" in text for count in (CLAIMS, 2 * CLAIMS)):
        raise RuntimeError(f"The job came out wrong: {text}")
    return playback


async def alone(script, run):
    samples = []
    for _ in range(WARM_UPS + RUNS):
        start = time.process_time()
        playback = await one_run(script, run)
        samples.append(time.process_time() - start - playback.fake_seconds)
    calls = {"model_calls": playback.model_calls, "tool_calls": playback.tool_calls}
    return {"cpu_ms": 1000 * statistics.median(samples[WARM_UPS:]), **calls}


async def together(script, run):
    await one_run(script, run)
    start = time.process_time()
    playbacks = await asyncio.gather(*(one_run(script, run, MODEL_LATENCY) for _ in range(AT_ONCE)))
    seconds = time.process_time() - start - sum(each.fake_seconds for each in playbacks)
    return {"together_cpu_s": seconds, "together_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


if __name__ == "__main__":
    kind, name = sys.argv[1:]
    print(json.dumps(asyncio.run({"alone": alone, "together": together}[kind](*getattr(contenders, name)()))))
