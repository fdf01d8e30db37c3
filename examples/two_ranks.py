"""Run a function on two CPU processes that talk over loopback, in place of `torchrun`."""

import os
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

RANKS = 2


def run(main):
    """Call `main(folder)` on each rank, with the script's argument or else a temporary folder."""
    if sys.platform != "win32":  # Windows has no fixed name for the loopback interface
        os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        torch.multiprocessing.start_processes(
            _run_rank,
            (main, folder, Path(scratch, "store").as_uri()),
            RANKS,
            start_method="fork" if sys.platform == "linux" else "spawn",  # a fork imports nothing
        )


def _run_rank(rank, main, folder, store):
    # Lightning and Accelerate find their place in the variables that torchrun would set.
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1")
    os.environ.update(WORLD_SIZE=str(RANKS), LOCAL_WORLD_SIZE=str(RANKS), OMP_NUM_THREADS="1")
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store, timedelta(minutes=2), world_size=RANKS, rank=rank)
    main(folder)
    dist.barrier()
    dist.destroy_process_group()
