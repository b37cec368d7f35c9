"""Tells two spirals apart, with every setting taken from the recipe that Sortie saves."""

import json
import math
from pathlib import Path

import hydra
import torch
import torch.distributed as dist
from omegaconf import DictConfig
from torch import nn


def spirals(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    labels = torch.randint(2, (count,))
    radius = 0.2 + torch.rand(count)
    angle = 2 * math.pi * radius + math.pi * labels
    points = torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1)
    return 3 * points + 0.05 * torch.randn(count, 2), labels


def train(recipe: DictConfig) -> None:
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    data, width = recipe.data, recipe.model.hidden_size
    points, labels = spirals(data.samples)
    model = nn.Sequential(nn.Linear(2, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))
    parallel = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(parallel.parameters(), lr=recipe.model.lr)

    for _ in range(recipe.trainer.epochs * data.steps_per_epoch):
        batch = torch.randint(data.train_samples, (ranks, data.micro_batch_size))[rank]
        optimizer.zero_grad()
        nn.functional.cross_entropy(parallel(points[batch]), labels[batch]).backward()
        optimizer.step()

    if rank == 0:
        held_out = slice(data.train_samples, None)
        accuracy = (model(points[held_out]).argmax(1) == labels[held_out]).float().mean().item()
        print(f"accuracy={accuracy:.3f}")
        for folder in (recipe.run.results_dir, recipe.run.model_dir):
            Path(folder).mkdir(parents=True, exist_ok=True)
        Path(recipe.run.results_dir, "metrics.json").write_text(json.dumps({"accuracy": accuracy, "ranks": ranks}))
        torch.save(model.state_dict(), Path(recipe.run.model_dir, "model.pt"))
    dist.destroy_process_group()


if __name__ == "__main__":
    hydra.main(version_base=None)(train)()
