"""The store that a command's flags name. Listing and reporting need no gate, so one is loaded only for `--gate`."""

import os
from argparse import Namespace

from agentgate.core.errors import UsageError
from agentgate.store import Store


def store_from(options: Namespace) -> Store:
    if options.store or not options.gate:
        return Store(options.store)
    from agentgate.cli.build_gate import imported_gate

    if not isinstance(store := imported_gate(options.gate, os.getcwd()).store or Store(), Store):
        raise UsageError(f"The gate {options.gate} keeps its runs elsewhere than in a Store. Work on them from Python.")
    return store
