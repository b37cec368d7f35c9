"""Learns which character follows which in README.md, with accelerate."""

from pathlib import Path

import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

accelerator = Accelerator(cpu=not torch.cuda.is_available())
print(f"rank {accelerator.process_index} of {accelerator.num_processes}")

text = torch.tensor(list(Path("README.md").read_bytes()))
model = nn.Embedding(256, 256)
optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
batches = DataLoader(TensorDataset(text[:-1], text[1:]), batch_size=64)
model, optimizer, batches = accelerator.prepare(model, optimizer, batches)

for step, (characters, following) in enumerate(batches, 1):
    loss = nn.functional.cross_entropy(model(characters), following)
    optimizer.zero_grad()
    accelerator.backward(loss)
    optimizer.step()
    accelerator.print(f"step {step}: loss {loss.item():.4f}")

accelerator.save_model(model, "out")
accelerator.end_training()
