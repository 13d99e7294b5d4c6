"""Runs a command, and turns each error into one line and an exit code."""

import atexit
import errno
import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from agentgate.cli.options import build_parser
from agentgate.cli.output import Exit, complain
from agentgate.core.errors import AgentgateError, GateBlocked, UsageError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        # Parsing makes millions of objects and no garbage, and looking for some took a fifth of a check's time.
        gc.set_threshold(1_000_000, 50, 50)
        atexit.register(gc.freeze)
    # Python gives None for a stream that was closed, as by `>&-`. The exit code is still wanted.
    sys.stdout, sys.stderr = (each or open(os.devnull, "w") for each in (sys.stdout, sys.stderr))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    options, unknown = build_parser().parse_known_args(arguments)
    if unknown:  # refused by the command's own parser, which for the hook has another exit code
        options.refuse(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        code = int(pkgutil.resolve_name(options.handler)(options))
        sys.stdout.flush()
    except AgentgateError as error:
        complain(str(error))
        if isinstance(error, GateBlocked):
            return Exit.BLOCKED
        return Exit.USAGE if isinstance(error, UsageError) else Exit.UNFINISHED
    except KeyboardInterrupt:
        complain("Interrupted. `agentgate runs` lists what can be resumed.")
        return _INTERRUPTED
    except Exception as error:  # Python's own exit code for a crash is 1, which here would mean "blocked"
        if isinstance(error, OSError) and error.errno in (errno.EPIPE, errno.ENOSPC):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
            if error.errno == errno.ENOSPC:
                complain("The output cannot be written: the disk is full. Free some space, then try again.")
        else:
            sys.excepthook(*sys.exc_info())
        return Exit.UNFINISHED
    return code
