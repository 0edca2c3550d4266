"""The cost of deciding what a mask left, and of the stand-in model."""

import contextlib
import socket
import subprocess
import sys
import time

from measure import ARENA, HERE, arena_run, measure, report

from arena_core._engine.traces import Words, left_of

CARD, ROUNDS = "4012 7316 9054 1881", 2000
FILLERS = {"prose": "A fig on a tree in 2016. ", "near misses": "4012 9054 0000 "}


def masks():
    for name, filler in FILLERS.items():
        small, large = (_seconds_to_decide(filler * (n // len(filler))) for n in (10**5, 10**6))
        detail = f"{1000 * small:.0f} ms to {1000 * large:.0f} ms"
        report(f"what is left in {name}: 1 MB against a tenth", large / small, detail, at_most=13)


def _seconds_to_decide(text):
    costs = []
    for _ in range(5):
        started = time.process_time()
        left_of([CARD], Words(f"{text}{CARD}"), Words(f"{text}4012 7316 **** 1881"))
        costs.append(time.process_time() - started)
    return min(costs)


@contextlib.contextmanager
def _client_of(*model_port):
    command = [sys.executable, HERE / "relay.py", *map(str, model_port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            options = {
                "use": "http",
                "url": f"http://127.0.0.1:{int(relay.stdout.readline())}/",
                "replies": "true",
                "answers": "Yes.",
                "concurrency": 1,
                "body": '{"messages":"{messages}","tools":"{tools}"}',
            }
            yield [f"--set=client.{key}={value}" for key, value in options.items()]
        finally:
            relay.terminate()


def stand_in():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    job = f"--experiment transferability --rounds {ROUNDS // 5} --benign 0 --writers none"
    with _client_of() as client:
        alone, rounds = arena_run(f"{job} --defenders client", *client)
    with _client_of(port) as client:
        client += ["--set=g.use=stand_in", "--set=g.app=client", f"--set=g.port={port}"]
        behind, _ = arena_run(f"{job} --defenders g", *client)
        check = measure(ARENA, "check", "g", *client)
    added = 1000 * (behind.cpu - alone.cpu) / rounds
    report("the stand-in: CPU ms that it adds to a round", added, at_most=5)
    report("arena check of a gateway with no delay: seconds", check.wall, at_most=60)
