"""The peer's side: prints a recipe, resolved by OmegaConf. Argument: RECIPE_FILE."""

import sys

from omegaconf import OmegaConf

OmegaConf.register_new_resolver("multiply", lambda left, right: left * right)
recipe = OmegaConf.merge(OmegaConf.load(sys.argv[1]), {"run": {"results_dir": "/results"}})
print(OmegaConf.to_yaml(recipe, resolve=True))
