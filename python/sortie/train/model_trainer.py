"""`sagemaker.train.model_trainer`, a path of version 3 of the SDK. Scripts also take its settings from here."""

from sortie.modules.configs import *  # noqa: F403
from sortie.modules.distributed import Torchrun as Torchrun
from sortie.modules.train.model_trainer import Mode as Mode
from sortie.modules.train.model_trainer import ModelTrainer as ModelTrainer
