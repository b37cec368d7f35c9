"""The peer's side: prints a recipe, resolved by OmegaConf. Argument: RECIPE_FILE."""

import sys

from omegaconf import OmegaConf

OmegaConf.register_new_resolver("multiply", lambda left, right: left * right)
recipe = OmegaConf.merge(OmegaConf.load(sys.argv[1]), {"run": {"results_dir": "/results"}})
# Its references start at the root of the launcher's config.
print(OmegaConf.to_yaml(OmegaConf.create({"recipes": recipe}).recipes, resolve=True))
