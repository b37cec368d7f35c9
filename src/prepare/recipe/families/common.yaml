# How each family of recipes starts on each back end. The table's rows lie in the files beside this one, so that a plan
# parses one family's alone. Each is read with this text before it, and may use its anchors. `verl-ray` is in verl.yaml.
#
# `batch` counts as `sagemaker`. The first row that fits is taken.
#
#   needs        the processor of the instance type: gpu or trn
#   repository   where the training code is; `variable` names another address
#   scripts      the entry script, by the variant that routing found; `script` when there is only one
#   module       in place of a script. With neither, the image's own entry point starts
#   pack         what travels: the `script` alone, its folder's `content` at the top, or that `folder` under its own path
#   saved_as     the resolved recipe: a path in the code, an absolute path in the pod, or `channel:` and a file name
#   part         the one section of the recipe that is saved
#   image        the default: `catalog`, a framework of the catalog, or `published`, a table in the collection
#   keys         job keys that the user's own are merged over; `fixed` ones win over the user's
#   account_variable   gets the AWS account
#
# Values may refer to ${recipe.*}, ${recipe_folder} (as the script finds it), ${instance_type},
# ${region}, ${init_image} and the job's late values.

forms:
  in_code: &in_code
    saved_as: recipe.yaml
    keys:
      distribution: torchrun
      args: ["--config-path=${recipe_folder}", --config-name=recipe.yaml]
  in_pod: &in_pod
    saved_as: /config/config.yaml
    keys: &pod_keys
      distribution: torchrun
      args: [--config-path=/config, --config-name=config.yaml]
      kubernetes: {capabilities: [IPC_LOCK]}
  as_estimator: &as_estimator
    distribution: torchrun
    hyperparameters: {config-path: "${recipe_folder}", config-name: recipe.yaml}
  in_channel: &in_channel
    saved_as: "channel:recipe.yaml"
    keys:
      hyperparameters: &recipe_in_channel {sagemaker_recipe_local_path: /opt/ml/input/data/recipe/recipe.yaml}
  as_nova: &as_nova
    saved_as: "channel:recipe.yaml"
    keys:
      debugger_hook_config: false
      disable_profiler: true
      hyperparameters:
        <<: *recipe_in_channel
        model_type: "${oc.select:recipe.run.model_type,'null'}"

# In a container, these models need another version of transformers than their image has. A later row wins.
transformers:
  - {key: model.multi_modal, value: true, version: 4.45.2}
  - {key: model.model_type, value: deepseek_r1, version: 4.48.2}
  - {key: model.model_type, value: llama_v4, version: 4.51.3}
  - {key: model.model_type, value: gpt_oss, version: 4.55.0}
