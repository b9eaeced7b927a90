"""What each framework's flow benchmark shares: the work of a step, and one timed sample as a line of JSON.

A framework gives `in_a_row(steps, run_id, resume)` and `fan_out(steps, run_id)`, which add up their results.
"""

import gc
import json
import sys
import time
from collections.abc import Callable

VARIANT, WORKLOAD, STEPS = sys.argv[1], sys.argv[2], int(sys.argv[3])

calls: list[int] = []
dies_at = -1


def work(number: int) -> int:
    if number == dies_at:
        print(flush=True)
        time.sleep(3600)  # the parent kills this process
    calls.append(number)
    return number * 2


def take_sample(in_a_row: Callable[[int, str, bool], int], fan_out: Callable[[int, str], int]) -> None:
    global dies_at
    in_a_row(5, f"warm-{WORKLOAD}", False)
    fan_out(5, f"warm-fan-{WORKLOAD}")
    calls.clear()
    if WORKLOAD == "crash":
        dies_at = STEPS - 1
    gc.collect()  # of what importing left, which would otherwise fall in one sample or another
    began = time.perf_counter()
    result = fan_out(STEPS, "run") if WORKLOAD == "fan-out" else in_a_row(STEPS, "run", WORKLOAD == "resume")
    print(json.dumps({"seconds": time.perf_counter() - began, "result": result, "calls": len(calls)}), flush=True)
