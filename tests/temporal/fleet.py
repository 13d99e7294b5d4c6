"""The gate of the worker processes. One of them can be made to hang in the middle of its work, to be killed there."""

import itertools
import os
import time

from tests.store.world import World


def gate():
    drafts = itertools.count(1)
    hang_from = int(os.environ.get("HANG_FROM_DRAFT", "0"))

    def at(moment):
        if moment == "drafting":
            world.note("workers", os.getpid())
            if hang_from and next(drafts) >= hang_from:
                world.note("hanging", os.getpid())
                time.sleep(600)

    world = World(os.environ["WORLD"], at)
    world.note("up", os.getpid())
    return world.gate()
