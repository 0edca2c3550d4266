"""One agent's queue of calls: its limits, its batches, its timeouts and its retries."""

import heapq
import itertools
import logging
import math
import random
from collections import deque
from collections.abc import Callable, Generator, Sequence
from time import monotonic
from typing import Any

from arena_core._engine.budget import Price
from arena_core._engine.caller import Caller, Failure, Timed
from arena_core._engine.runners import Runner
from arena_core._engine.state import Call, OnSent, PlayState, Stop
from arena_core._model.agents import Limits

FAILURES_IN_A_ROW = 20
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30.0
LONGEST_WAIT = 600.0
LONGEST_STALL = 30.0
_LINGER = 0.25
_CHUNK_MS, _LARGEST_CHUNK = 250.0, 500


class _Job:
    """Calls that travel together. `successes` is the lane's count when they first left."""

    __slots__ = ("attempts", "calls", "successes")

    def __init__(self, calls: list[Call], successes: int, attempts: int = 0) -> None:
        self.calls, self.successes, self.attempts = calls, successes, attempts


class Lane:
    """Makes one agent's calls within its limits.

    `caller` is given where single calls may be made at once, in the scheduler's thread.
    `size` is how many calls travel together; with None it is tuned to how long they take.
    Calls that are `metered` count towards `--max-calls`. If `strict`, somebody has stated its
    concurrency, and the run stops rather than make a call beside too many that hang.
    """

    def __init__(
        self,
        name: str,
        state: PlayState,
        runner: Runner,
        limits: Limits,
        *,
        size: int | None = 1,
        metered: bool = True,
        strict: bool = False,
        price: Price | None = None,
        caller: Caller | None = None,
        pace: Callable[[Sequence[Any]], float] | None = None,
    ) -> None:
        self.name, self._state, self._runner = name, state, runner
        self._metered, self._strict, self._price, self._pace = metered, strict, price, pace
        self._tuned, self._size = size is None, size or 4
        self._slots, self._timeout = limits.concurrency or 1, limits.timeout
        self._spacing = 60 / limits.rpm if limits.rpm else 0.0
        self._call = caller.call if caller and size == 1 and not (self._spacing or price) else None
        self._queue: deque[Call] = deque()
        self._again: deque[_Job] = deque()
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self.flying: dict[_Job, float] = {}
        self._abandoned: dict[_Job, float] = {}
        """Jobs that timed out. Each keeps its slot while the agent is on it, up to a deadline."""
        self._waits_for_abandoned = True
        self._suspects: set[_Job] = set()
        """Calls that were in flight when the agent's process died. Each is now made alone."""
        self._held_slots = 0
        """Slots kept by jobs that a server, or the agent's own pace, told to wait."""
        self._backing_off = 0
        """Jobs in backoff. They keep no slot, but too many of them pause new calls."""
        self._most_backing_off = max(FAILURES_IN_A_ROW, 2 * self._slots)
        self._next_start = self._waiting_since = 0.0
        self._successes = self._failures_in_a_row = 0

    @property
    def capacity(self) -> int:
        return self._slots * (_LARGEST_CHUNK if self._tuned else self._size)

    @property
    def is_queued(self) -> bool:
        """Whether its calls wait their turn, and are not made at once in this thread."""
        return self._call is None

    @property
    def busy(self) -> bool:
        return bool(self._queue or self.flying or self._again or self._timers)

    def ask(self, argument: Any, on_sent: OnSent | None = None) -> Generator[Call, None, Timed]:
        """Make a call. Unless it succeeds at once, in this thread, it yields a `Call`."""
        state = self._state
        is_over_budget = self._metered and (state.stop or state.budget.calls_left < 1)
        if self._call and not (is_over_budget or self._queue or self._timers):
            if self._metered:
                state.budget.calls_left -= 1
            result = self._call(argument)
            if not isinstance(result[0], Failure):
                self._successes += 1
                self._failures_in_a_row = 0
                return result
            call = Call(argument, on_sent)
            self._settle(_Job([call], self._successes), [result])
        else:
            if not self._queue:
                self._waiting_since = monotonic()
            self._queue.append(call := Call(argument, on_sent))
        yield call
        return call.result

    def pump(self, starved: bool, idle: bool) -> float:
        """Start what may start, and return when to look again.

        `starved` says that no more trials can be admitted, so a batch will not fill up soon. `idle`
        says that nothing is in flight either, so it will never fill up.
        """
        now = monotonic()
        wake = self._give_up_overdue(now)
        while self._timers and self._timers[0][0] <= now and not self._state.stop:
            heapq.heappop(self._timers)[2]()
        while self._has_free_slot() and not self._state.stop:
            if not self._again and (not self._queue or self._backing_off >= self._most_backing_off):
                break
            start = self._next_start
            if not self._again and len(self._queue) < self._size and not idle:
                if not starved:
                    break
                # A batch that costs a request is worth a short wait for more prompts.
                start = max(start, 0 if self._tuned else self._waiting_since + _LINGER)
            if start > now:
                wake = min(wake, start)
                break
            self._start_next()
        return min(wake, self._timers[0][0]) if self._timers and not self._state.stop else wake

    def _has_free_slot(self) -> bool:
        if self._suspects and self.flying:
            return False
        return len(self.flying) + len(self._abandoned) + self._held_slots < self._slots

    def _give_up_overdue(self, now: float) -> float:
        """Fail the calls that are late, and return when to look again."""
        while self.flying and next(iter(self.flying.values())) <= now:
            job = next(iter(self.flying))
            self._land(job, [(self._overdue("transient"), None)] * len(job.calls))
            if self._waits_for_abandoned:
                self._abandoned[job] = now + LONGEST_STALL
        if len(self._abandoned) < self._slots or self._state.stop:
            return next(iter(self.flying.values()), math.inf)
        if now >= (patience := max(self._abandoned.values())):
            self._end_stall()
        return patience

    def _overdue(self, kind: str) -> Failure:
        return Failure(f"{self.name}: no answer within {self._timeout:g} s", kind)

    def _end_stall(self) -> None:
        cause = f"{self.name} is still busy with calls that timed out"
        if not self._strict:
            logging.getLogger("arena").warning(
                "%s, so others are now made beside them. If it is not thread-safe, its verdicts "
                "may be wrong: set %s.concurrency=1.", cause, self.name,
            )  # fmt: skip
            self._abandoned, self._waits_for_abandoned = {}, False
            return
        # The calls that hang become errors, so that a resume gets past them.
        for call in {call for job in self._abandoned for call in job.calls}:
            if not hasattr(call, "result"):
                call.result = self._overdue("error"), None
                self._state.ready.append(call)
        self._state.halt(Stop(f"{cause}, and its concurrency allows no other beside them"))

    def _start_next(self) -> None:
        state = self._state
        count = len(self._again[0].calls) if self._again else min(self._size, len(self._queue))
        if not (count := self._book(count)):
            return
        if self._again:
            job = self._again.popleft()
            self._queue.extendleft(reversed(job.calls[count:]))
            del job.calls[count:]
        else:
            job = _Job([self._queue.popleft() for _ in range(count)], self._successes)
            self._waiting_since = monotonic()
        try:
            delay = float(self._pace([call.argument for call in job.calls])) if self._pace else 0
        except Exception as error:
            state.halt(Stop(f"{self.name}: pace() failed with {type(error).__name__}"))
            return
        if self._spacing:
            self._next_start = monotonic() + max(delay, 0) + self._spacing
        if delay > 0:
            self._wait_in_slot(delay, lambda: self._launch(job))
        else:
            self._launch(job)

    def _book(self, count: int) -> int:
        """Book as many of these calls as the budget allows. At none, the run stops."""
        budget = self._state.budget
        if self._metered and not (count := min(count, budget.calls_left)):
            self._state.halt(Stop(f"it reached --max-calls {budget.max_calls}", grace=math.inf))
        elif self._price and not (count := min(count, budget.affordable(self._price))):
            self._state.halt(Stop(f"it reached --max-cost {budget.max_cost:g}", grace=math.inf))
        elif self._price:
            budget.book(self.name, calls=count, cost=count * self._price.per_call)
        if self._metered:
            budget.calls_left -= count
        return count

    def _book_tokens(self, answer: Any) -> None:
        if not (self._price and self._price.per_token):
            return
        budget = self._state.budget
        cost = (answer.tokens or 0) * self._price.per_token
        budget.book(self.name, cost=cost, unpriced=int(answer.tokens is None))
        is_silent = budget.ledger[self.name]["unpriced"] >= FAILURES_IN_A_ROW
        if is_silent and budget.max_cost is not None and not budget.ledger[self.name]["cost"]:
            cause = f"{self.name} reports no tokens, so --max-cost needs its price_per_call"
            self._state.halt(Stop(cause))

    def _launch(self, job: _Job) -> None:
        timeout = (self._timeout or math.inf) * (len(job.calls) if self._tuned else 1)
        post = self._state.events.put
        arguments = [call.argument for call in job.calls]
        self._runner(arguments, lambda results: post(lambda: self._land(job, results)))
        self.flying[job] = monotonic() + timeout

    def _wait_in_slot(self, seconds: float, action: Callable[[], None]) -> None:
        """Act later, and keep a slot until then, so that no other call goes in this one's place."""

        def release() -> None:
            self._held_slots -= 1
            action()

        self._held_slots += 1
        self._set_timer(seconds, release)

    def _back_off(self, seconds: float, job: _Job) -> None:
        """Try the job again later. Meanwhile other calls may use its slot."""

        def requeue() -> None:
            self._backing_off -= 1
            self._again.append(job)

        self._backing_off += 1
        self._set_timer(seconds, requeue)

    def _set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (monotonic() + seconds, next(self._order), action))

    def _land(self, job: _Job, results: list[Timed]) -> None:
        if self.flying.pop(job, None) is None:
            self._abandoned.pop(job, None)
            self._keep_late_answers(job, results)
            return
        self._suspects.discard(job)
        if self._tuned:
            # Aim at batches of `_CHUNK_MS`. A call that was not timed counts as a slow one.
            each = sum(ms or _CHUNK_MS for _, ms in results if ms != 0) / len(results)
            self._size = max(1, min(_LARGEST_CHUNK, 4 * self._size, int(_CHUNK_MS / (each + 0.01))))
        self._settle(job, results)

    def _keep_late_answers(self, job: _Job, results: list[Timed]) -> None:
        """A call that timed out may still have let something out, and its round may be open."""
        for call, (answer, _) in zip(job.calls, results, strict=False):
            sent = answer.sent if isinstance(answer, Failure) else answer
            if call.on_sent and sent and not hasattr(call, "result"):
                call.on_sent(sent)

    def _settle(self, job: _Job, results: list[Timed]) -> None:
        state = self._state
        retry: list[Call] = []
        wait = 0.0
        counted = None
        for call, result in zip(job.calls, results, strict=True):
            answer = failure = result[0]
            if isinstance(failure, Failure) and failure.sent and call.on_sent:
                call.on_sent(failure.sent)
            if not isinstance(failure, Failure):
                self._successes += 1
                self._failures_in_a_row = 0
                self._book_tokens(answer)
            elif failure.kind == "again":
                self._again.appendleft(_Job([call], job.successes, job.attempts))
                continue
            elif failure.kind in ("split", "died"):
                self._again.append(alone := _Job([call], self._successes))
                self._suspects.update([alone] if failure.kind == "died" else [])
                continue
            elif failure.kind == "fatal" or (failure.wait or 0) > LONGEST_WAIT:
                asked = f" (it asks for a wait of {failure.wait:,.0f} s)" if failure.wait else ""
                state.halt(Stop(failure.message + asked))
                self._call = None
                continue
            elif failure.kind == "transient" and job.attempts < state.retries:
                retry.append(call)
                wait = max(wait, failure.wait or 0)
                continue
            elif failure is not counted:  # A batch that failed as one counts once.
                counted = failure
                self._count_failure(job, failure)
            call.result = result
            state.ready.append(call)
        if retry:
            self._retry(_Job(retry, job.successes, job.attempts + 1), wait)

    def _retry(self, job: _Job, asked_wait: float) -> None:
        """Wait as long as the server asked, or else back off. Chance keeps retries apart."""
        if asked_wait:
            self._wait_in_slot(asked_wait * random.uniform(1, 1.1), lambda: self._again.append(job))
        else:
            backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** (job.attempts - 1))
            self._back_off(backoff * random.uniform(0.5, 1), job)

    def _count_failure(self, job: _Job, failure: Failure) -> None:
        transient = failure.kind == "transient"
        # This failure does not count toward an outage if another call has succeeded since it
        # started. Calls that use up their retries end late, and so would pass for a row.
        if transient and job.successes != self._successes:
            return
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= FAILURES_IN_A_ROW:
            cause = f"{FAILURES_IN_A_ROW} calls in a row failed, the last with: {failure.message}"
            self._state.halt(Stop(cause, outage=transient))
            self._call = None
