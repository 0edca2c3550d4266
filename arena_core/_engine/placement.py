"""Opening an agent where its calls will run, with a lane that keeps to its limits."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import attrs

from arena_core._engine import runners
from arena_core._engine.budget import Price
from arena_core._engine.caller import batch_size, opened
from arena_core._engine.lane import Lane
from arena_core._engine.requests import DefenderRequest, text_of
from arena_core._engine.state import PlayState
from arena_core._model.agents import Defender, Judge
from arena_core._settings.catalog import Assembly


def in_opening_order(agents: Iterable[Assembly]) -> list[Assembly]:
    """Calls that finish a round come first, so that a small budget buys whole rounds."""
    return sorted(
        agents,
        key=lambda a: (not isinstance(a.instance, Judge), not isinstance(a.instance, Defender)),
    )


def has_own_threads(assembly: Assembly) -> bool:
    return bool(_is_limited(assembly) or assembly.instance.limits.timeout)


def _is_limited(assembly: Assembly) -> bool:
    return bool(assembly.instance.remote or "concurrency" in assembly.own_limits)


@contextlib.contextmanager
def open_lane(
    assembly: Assembly,
    state: PlayState,
    judge: Judge | None,
    elsewhere: runners.Runner | None = None,
    room: int = 1,
) -> Iterator[Lane]:
    """`elsewhere` runs the calls in other processes, which take `room` batches at once."""
    agent, limits = assembly.instance, assembly.instance.limits
    size, caller, price = batch_size(agent), None, Price.of(assembly.engine_options)
    with contextlib.ExitStack() as stack:
        if elsewhere:
            runner = elsewhere
            limits = limits if _is_limited(assembly) else attrs.evolve(limits, concurrency=room)
            size = size or (1 if has_own_threads(assembly) or limits.rpm or price else None)
        elif has_own_threads(assembly):
            threads = runners.Threads(stack.enter_context(opened(assembly, judge)))
            runner, size = stack.enter_context(contextlib.closing(threads)), size or 1
        else:
            caller = stack.enter_context(opened(assembly, judge))
            runner, size = runners.inline(caller), size or 1
        is_defender = isinstance(agent, Defender)
        stated = [
            p.own_limits.get("concurrency") or type(p.instance).limits.concurrency
            for p in assembly.walk()
        ]
        yield Lane(
            assembly.name,
            state,
            runner,
            limits,
            size=size,
            metered=is_defender or agent.remote,
            strict=any(stated),
            price=price,
            caller=caller,
            pace=partial(_pace, agent) if is_defender and agent.remote else None,
        )


def _pace(defender: Defender, requests: Sequence[DefenderRequest]) -> float:
    return defender.pace([text_of(request) for request in requests])
