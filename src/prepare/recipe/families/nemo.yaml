shared: &nemo
  family: nemo
  needs: gpu
  repository: {address: "https://github.com/NVIDIA/NeMo.git", ref: v2.0.0rc0}
  scripts:
    gpt: examples/nlp/language_modeling/megatron_gpt_pretraining.py
    t5: examples/nlp/language_modeling/megatron_t5_pretraining.py
    bert: examples/nlp/language_modeling/megatron_bert_pretraining.py
  pack: folder

rows:
  - {<<: [*nemo, *in_code], backends: [local, slurm]}
  - {<<: [*nemo, *in_pod], backends: [kubernetes]}
