"""Trains a tiny GPT-2 on README.md with the Hugging Face Trainer. It downloads nothing."""

from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel, HfArgumentParser, Trainer, TrainingArguments

(args,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
print(f"rank {args.process_index} of {args.world_size}")

pieces = torch.tensor(list(Path("README.md").read_bytes())).unfold(0, 16, 1)
config = GPT2Config(vocab_size=256, n_positions=16, n_embd=32, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
trainer = Trainer(GPT2LMHeadModel(config), args, train_dataset=[{"input_ids": each, "labels": each} for each in pieces])
trainer.train(resume_from_checkpoint=any(Path(args.output_dir).glob("checkpoint-*")))
trainer.save_model()
