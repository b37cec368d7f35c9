training_recipe: recipe.yaml
entry_point: train.py
source_dir: src
recipe_overrides:
  run:
    model_dir: ${paths.model}
