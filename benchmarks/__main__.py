"""python -m benchmarks [peers] [server] [check] [scaling] [sizes] [tokens] [ledger] [store]"""

import compileall
import os
import platform
import sys

from benchmarks import check, ledger, peers, server, sizes, store, tokens
from benchmarks.processes import ROOT

SECTIONS = {
    "peers": peers.measure,
    "server": server.measure,
    "check": check.beside_ripgrep,
    "scaling": check.scaling,
    "sizes": sizes.measure,
    "tokens": tokens.measure,
    "ledger": ledger.measure,
    "store": store.measure,
}

if unknown := [name for name in sys.argv[1:] if name not in SECTIONS]:
    sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(SECTIONS)}.")
compileall.compile_dir(ROOT / "agentgate", quiet=1)  # as an installer does, and has done for the peers
print(
    f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
)
for section in sys.argv[1:] or SECTIONS:
    print(f"\n{section}")
    for label, figures in SECTIONS[section]().items():
        shown = ", ".join(f"{key} {round(value, 3):g}" for key, value in figures.items())
        print(f"  {label}: {shown}", flush=True)
