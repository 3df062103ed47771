"""Data-parallel training over gloo, with one fault or none. It is started by torchrun, srun, or its own --spawn."""

import argparse
import os
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist
from kit import BATCH, Signals, network, random_batch
from torch import nn
from torch.utils.data import DataLoader


def audit_weights(model: nn.Module) -> None:
    for _ in range(4):
        for weights in model.parameters():
            weights.detach().flatten().sort()


def wait_for_licence() -> None:
    threading.Event().wait()


def join_the_others(rank: int | None, args: argparse.Namespace) -> int:
    if rank is not None:
        dist.init_process_group("gloo", init_method=f"file://{args.spawn}", rank=rank, world_size=2)
    elif "RANK" in os.environ:
        dist.init_process_group("gloo")
    else:
        tasks = int(os.environ.get("SLURM_NTASKS", "1"))
        dist.init_process_group("gloo", rank=int(os.environ.get("SLURM_PROCID", "0")), world_size=tasks)
    return dist.get_rank()


def train(spawned_as: int | None, args: argparse.Namespace) -> None:
    rank = join_the_others(spawned_as, args)
    fault = args.fault if rank == args.rank or args.fault == "communication" else None
    model = nn.parallel.DistributedDataParallel(network(4096 if fault == "communication" else 256))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = Signals(batches=4000 // BATCH, rounds=8 if fault == "loader" else 0)
    loader = DataLoader(data, batch_size=BATCH, num_workers=args.workers, persistent_workers=args.workers > 0)
    large_inputs, large_labels = random_batch(0 if fault == "communication" else 4096)
    resumes = args.checkpoint and args.checkpoint.exists()
    step = int(args.checkpoint.read_text()) if resumes else 0
    end = time.monotonic() + float(os.environ.get("LAB_SECONDS", args.seconds))
    is_done = torch.zeros(1)
    while not is_done:
        for inputs, labels in loader:
            size = 2 if fault == "communication" else BATCH
            batch = torch.cat([inputs[:size], large_inputs]), torch.cat([labels[:size], large_labels])
            loss = nn.functional.cross_entropy(model(batch[0]), batch[1])
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            step += 1
            if rank == 0:
                print(f"step {step}/100000 loss {loss.item():.4f}")
            if fault == "extra-work":
                audit_weights(model)
            if fault == "never-joins" and step == 40:
                wait_for_licence()
            if fault == "crash" and step == 60 and not resumes:
                args.checkpoint.write_text("40")
                raise RuntimeError("a planted crash")
            # All ranks have to stop at the same step.
            if step % 10 == 0:
                is_done.fill_(time.monotonic() > end)
                dist.all_reduce(is_done)
            if is_done:
                break
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fault", choices=["extra-work", "loader", "never-joins", "communication", "crash"])
    parser.add_argument("--rank", type=int, default=1, help="that has the fault")
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=16)
    parser.add_argument("--checkpoint", type=Path, help="for a crash: it holds the step to resume from")
    parser.add_argument("--spawn", metavar="FILE", help="start two ranks, which meet through this file")
    args = parser.parse_args()
    if args.spawn:
        torch.multiprocessing.spawn(train, (args,), nprocs=2)  # type: ignore[attr-defined]
    else:
        train(None, args)


if __name__ == "__main__":
    main()
