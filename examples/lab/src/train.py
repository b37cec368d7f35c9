"""Fits a line to the points of the `train` channel, with DistributedDataParallel."""

import argparse
import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--run_name", required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--checkpoint_dir", type=Path, required=True)
    args = parser.parse_args()

    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
    dist.init_process_group("nccl" if on_gpu else "gloo")
    is_first = dist.get_rank() == 0
    if is_first:
        # huggingface_hub and wandb read these variables by themselves, so a real script needs no login call.
        print("logins:", ", ".join(name for name in ("HF_TOKEN", "WANDB_API_KEY") if os.getenv(name)) or "none")
    files = sorted(Path(os.environ["SM_CHANNEL_TRAIN"]).glob("*.csv"))
    lines = [line for file in files for line in file.read_text().split()]
    points = torch.tensor([[float(cell) for cell in line.split(",")] for line in lines], device=device)

    # A spot job that was interrupted finds its checkpoint here again.
    line = torch.nn.Linear(1, 1, device=device)
    checkpoint = args.checkpoint_dir / "checkpoint.pt"
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        line.load_state_dict(saved["line"])
        done = saved["step"]

    model = DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)
    for step in range(done + 1, args.steps + 1):
        batch = points[torch.randint(len(points), (8,))]
        loss = torch.nn.functional.mse_loss(model(batch[:, :1]), batch[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if is_first and step % 50 == 0:
            print(f"{args.run_name}: step {step}, loss {loss.item():.6f}", flush=True)
            torch.save({"line": line.state_dict(), "step": step}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)

    if is_first:
        fitted = {"slope": line.weight.item(), "intercept": line.bias.item()}
        Path(os.environ["SM_MODEL_DIR"], "line.json").write_text(json.dumps(fitted))
    dist.barrier()
    # gloo sometimes aborts while Python shuts down.
    os._exit(0)


if __name__ == "__main__":
    main()
