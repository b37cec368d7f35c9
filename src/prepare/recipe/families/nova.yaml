rows:
  - {<<: *as_nova, family: nova, backends: [sagemaker], needs: gpu, image: {published: nova}}
  - {<<: *as_nova, family: nova-ppo, backends: [sagemaker], needs: gpu, image: {published: nova}}
  - {<<: *as_nova, family: nova-rft, backends: [sagemaker], needs: gpu, image: {published: nova}}
  - {<<: *as_nova, family: nova-distillation, backends: [sagemaker], image: {published: nova}}
  - family: nova
    backends: [kubernetes]
    needs: gpu
    saved_as: /config/config.yaml
    image: {published: nova}
    account_variable: X_AMZ_SOURCE_ACCOUNT
    fixed: {kubernetes: {kind: PyTorchJob}}
    keys:
      environment: {AWS_REGION: "${region}", INSTANCE_TYPE: "${instance_type}"}
      kubernetes:
        master: true
        restart_policy: OnFailure
        capabilities: [IPC_LOCK]
        tolerations: [{key: sagemaker.amazonaws.com/RestrictedNode, operator: Equal, value: Worker, effect: NoSchedule}]
        affinity:
          required:
            node.kubernetes.io/instance-type: ["${instance_type}"]
            sagemaker.amazonaws.com/instance-group-type: [Restricted]
        volumes:
          - {mount: /sagemaker/fsx/main, host_path: /sagemaker/fsx/main, host_path_type: DirectoryOrCreate}
          - {mount: /sagemaker/fsx/output_artifacts, host_path: /sagemaker/fsx/output_artifacts, host_path_type: DirectoryOrCreate}
          - &cluster_logs {mount: /var/log/aws/clusters, host_path: /var/log/aws/clusters, host_path_type: DirectoryOrCreate}
          - {mount: /tmp, host_path: /opt/dlami/nvme}
        init_containers:
          - name: init
            image: "${init_image}"
            volumes:
              - {mount: /sagemaker/fsx/init, host_path: /sagemaker/fsx/init, host_path_type: DirectoryOrCreate}
              - *cluster_logs
              - {mount: /etc/kubernetes/pki/ca.crt, host_path: /etc/kubernetes/pki/ca.crt, host_path_type: File, read_only: true}
