"""Trains a small network on scikit-learn's handwritten digits, with DistributedDataParallel on the CPU."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import signal
import threading
from pathlib import Path

import torch
import torch.distributed as dist
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

HELD_OUT = 360  # the last fifth of the 1,797 digits


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--batch-size", type=int, default=32, help="for each process")
    parser.add_argument("--model-dir", type=Path, default=os.getenv("SM_MODEL_DIR"))
    parser.add_argument("--output-dir", type=Path, default=os.getenv("SM_OUTPUT_DATA_DIR"))
    parser.add_argument("--checkpoint-dir", type=Path, default=os.getenv("SM_CHECKPOINT_DIR", "/opt/ml/checkpoints"))
    return parser.parse_args()


def load_data() -> tuple[TensorDataset, TensorDataset]:
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    return TensorDataset(images[:-HELD_OUT], labels[:-HELD_OUT]), TensorDataset(images[-HELD_OUT:], labels[-HELD_OUT:])


def build_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 10),
    )


def save(state: object, path: Path) -> None:
    """Writes beside the file and then renames, so that a kill never leaves half a checkpoint."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    torch.save(state, draft)
    draft.replace(path)


def resume(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of epochs already done. Only rank 0 reads: the nodes may not share a disk."""
    found = [torch.load(path) if dist.get_rank() == 0 and path.exists() else None]
    dist.broadcast_object_list(found)
    if found[0] is None:
        return 0
    model.load_state_dict(found[0]["model"])
    optimizer.load_state_dict(found[0]["optimizer"])
    report(f"resuming after epoch {found[0]['epoch']}")
    return int(found[0]["epoch"])


def train_epoch(model: nn.Module, optimizer: torch.optim.Optimizer, batches: DataLoader) -> float:
    total = 0.0
    for images, labels in batches:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels, label_smoothing=0.1)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(batches)


@torch.no_grad()
def accuracy(model: nn.Module, data: TensorDataset) -> float:
    images, labels = data.tensors
    return float((model(images).argmax(dim=1) == labels).float().mean())


def checksum(model: nn.Module) -> str:
    return hashlib.sha256(nn.utils.parameters_to_vector(model.parameters()).detach().numpy().tobytes()).hexdigest()


def on_any_rank(condition: bool) -> bool:
    votes = torch.tensor(int(condition))
    dist.all_reduce(votes)
    return bool(votes)


def report(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def train(args: argparse.Namespace, stop: threading.Event) -> bool:
    """Returns whether it reached the last epoch."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The order of a sum, and so the weights, must not depend on the number of cores.
    training, held_out = load_data()
    sampler = DistributedSampler(training)
    batches = DataLoader(training, batch_size=args.batch_size, sampler=sampler)
    model = build_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)
    checkpoint = args.checkpoint_dir / "checkpoint.pt"
    done = resume(checkpoint, model, optimizer)
    parallel = nn.parallel.DistributedDataParallel(model)

    for epoch in range(done + 1, args.epochs + 1):
        sampler.set_epoch(epoch)
        loss = train_epoch(parallel, optimizer, batches)
        if dist.get_rank() == 0:
            save({"epoch": epoch, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, checkpoint)
        report(f"epoch {epoch}: loss={loss:.4f} accuracy={accuracy(model, held_out):.4f}")
        # All ranks must leave after the same epoch, though the signal reaches each at its own time.
        if on_any_rank(stop.is_set()) and epoch < args.epochs:
            report(f"stopped with a checkpoint after epoch {epoch}")
            return False

    if dist.get_rank() == 0:
        save(model.state_dict(), args.model_dir / "model.pt")
        metrics = {"accuracy": accuracy(model, held_out), "checksum": checksum(model)}
        (args.output_dir / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n")
        report(f"held-out accuracy {metrics['accuracy']:.4f}")
    return True


def main() -> None:
    args = parse_arguments()
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    dist.init_process_group("gloo")
    finished = train(args, stop)
    dist.barrier()
    # All is saved. A normal exit now and then aborts while gloo's threads are torn down.
    os._exit(0 if finished else 128 + signal.SIGTERM)


if __name__ == "__main__":
    main()
