"""Learns which character follows which in a text. It runs alone, or under torchrun."""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--text", type=Path, default=Path("README.md"))
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--out", type=Path, default=Path("out"))
args = parser.parse_args()

text = torch.tensor(list(args.text.read_bytes()))
model = nn.Embedding(256, 256)
checkpoint = args.out / "model.pt"
first_step = 0
if checkpoint.exists():
    saved = torch.load(checkpoint)
    model.load_state_dict(saved["weights"])
    first_step = saved["steps"]

rank, ranks = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
trained = model
if ranks > 1:
    dist.init_process_group("gloo")
    trained = nn.parallel.DistributedDataParallel(model)
print(f"rank {rank} of {ranks} starts after {first_step} steps")

optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)
for step in range(first_step + 1, args.steps + 1):
    places = torch.randint(len(text) - 1, (256,))
    loss = nn.functional.cross_entropy(trained(text[places]), text[places + 1])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if rank == 0 and step % 10 == 0:
        print(f"step {step}: loss {loss.item():.4f}")

if rank == 0:
    args.out.mkdir(parents=True, exist_ok=True)
    torch.save({"weights": model.state_dict(), "steps": max(first_step, args.steps)}, checkpoint)
if ranks > 1:
    dist.barrier()
    dist.destroy_process_group()
