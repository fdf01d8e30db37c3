"""The command line that the fuzzers share: SECONDS SEED."""

import sys
import time


def fuzz(run_case):
    """Call `run_case(seed, index)` until the time is up, and return how many gave a true value."""
    seconds, seed = float(sys.argv[1]), int(sys.argv[2])
    deadline, index, hits = time.monotonic() + seconds, 0, 0
    while time.monotonic() < deadline:
        try:
            hits += bool(run_case(seed, index))
        except BaseException as error:
            error.add_note(f"To repeat: run_case({seed}, {index})")
            raise
        index += 1
    print(f"{index} cases passed")
    return hits
