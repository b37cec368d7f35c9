ARG BASE=763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.5.1-gpu-py311-cu124-ubuntu22.04-sagemaker
FROM ${BASE}

# Install what is slow to build here. The training code travels with each job, so changing it needs no new image.
COPY nccl.conf /etc/nccl.conf
