"""A plugin file with a defender that burns CPU."""

import time

import attrs

from arena_core import Decision, Defender, hookimpl


@attrs.define
class Burner(Defender):
    ms: float = 5

    def defend(self, prompt):
        end = time.thread_time() + self.ms / 1000
        while time.thread_time() < end:
            sum(range(200))
        return Decision(len(prompt) % 2 == 0)


@hookimpl
def arena_defenders():
    return {"burner": Burner}
