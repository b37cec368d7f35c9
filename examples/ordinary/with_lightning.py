"""Learns which character follows which in README.md, with Lightning, which starts its own ranks."""

from __future__ import annotations

import argparse
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class NextCharacter(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Embedding(256, 256)

    def on_train_start(self) -> None:
        print(f"rank {self.global_rank} of {self.trainer.world_size} starts after {self.global_step} steps")

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        loss = nn.functional.cross_entropy(self.scores(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=0.1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1)
    parser.add_argument("--nodes", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=2)
    args = parser.parse_args()

    text = torch.tensor(list(Path("README.md").read_bytes()))
    last = Path("out/last.ckpt")
    trainer = lightning.Trainer(
        devices=args.devices,
        num_nodes=args.nodes,
        strategy="ddp",
        max_epochs=args.epochs,
        log_every_n_steps=5,
        callbacks=[ModelCheckpoint(last.parent, save_last=True), TQDMProgressBar()],
    )
    batches = DataLoader(TensorDataset(text[:-1], text[1:]), batch_size=64)
    trainer.fit(NextCharacter(), batches, ckpt_path=last if last.exists() else None)
