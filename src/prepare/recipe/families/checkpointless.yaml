rows:
  - family: checkpointless
    backends: [kubernetes]
    needs: gpu
    scripts:
      llama-pretrain: /opt/amazon/examples/llama3/llama3_70b_pretrain_checkpointless.py
      llama-lora: /opt/amazon/examples/llama3/llama3_70b_peft_checkpointless.py
      gpt_oss-fine_tuning: /opt/amazon/examples/gpt_oss/gpt_oss_120b_full_finetune_checkpointless.py
      gpt_oss-lora: /opt/amazon/examples/gpt_oss/gpt_oss_120b_peft_checkpointless.py
    saved_as: /config/config.yaml
    image: {published: checkpointless}
    keys:
      <<: *pod_keys
      environment: {HPCT_USE_ROOTLESS: "1", INPROCESS_RESTART: "1", INPROCESS_RESTART_TIMEOUT: "1800"}
      # The recipes' pre_script sets a kernel parameter.
      kubernetes: {kind: HyperPodPyTorchJob, privileged: true}
