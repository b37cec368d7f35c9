#!/bin/bash
# One node as a Docker container that has the task's devices and variables, and cannot outlive the task.
#
# usage: docker.sh IMAGE ECR_REGION RUN_FOLDER CHECKPOINTS OPTION... -- COMMAND...
# ECR_REGION is empty for an image in any other registry.
image=$1 ecr_region=$2 run=$3 checkpoints=$4
shift 4
options=()
while [[ $1 != -- ]]; do
  options+=("$1")
  shift
done
shift
trap : USR1 USR2

if [[ $ecr_region ]] && command -v aws >/dev/null; then
  aws ecr get-login-password --region "$ecr_region" |
    docker login --username AWS --password-stdin "${image%%/*}" >/dev/null 2>&1
fi
# So that a tag means the same on every node. If the image is not here either, `docker run` says why.
docker pull --quiet -- "$image" >/dev/null 2>&1

own=()
for name in "${!SLURM@}" "${!SORTIE_@}" {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY; do
  [[ ! ${!name+set} ]] || own+=(--env "$name")
done
for device in /dev/infiniband/* /dev/gdrdrv /dev/neuron*; do
  [[ -c $device ]] && own+=(--device "$device")
done
[[ -d /dev/infiniband ]] && own+=(--ulimit memlock=-1)
# By UUID: the daemon is outside the job's cgroup, where the same GPUs have other numbers.
if gpus=$(nvidia-smi --query-gpu=uuid --format=csv,noheader ${CUDA_VISIBLE_DEVICES:+"--id=$CUDA_VISIBLE_DEVICES"} 2>/dev/null); then
  own+=(--gpus "\"device=${gpus//$'\n'/,}\"")
fi

# Slurm can kill only the client. The container's input then ends, and that kills the command.
# shellcheck disable=SC2016
tether='exec 3<&0; ( (cat; kill -KILL $$) <&3 >/dev/null 2>&1 & ); exec "$@" </dev/null 3<&-'
folder=$(mktemp -d) && mkfifo "$folder/input" && exec 3<>"$folder/input" && rm -r "$folder" || exit 125

docker run --rm --interactive --init "${own[@]}" "${options[@]}" --entrypoint /bin/sh -- "$image" -c "$tether" sh "$@" <&3 &
client=$!
trap 'kill -TERM "$client"' TERM
trap 'kill -USR1 "$client"' USR1
trap 'kill -USR2 "$client"' USR2
while kill -0 "$client" 2>/dev/null; do wait "$client"; done
wait "$client"
code=$?

if ((EUID != 0)); then
  # The folder's owner as the container sees it, which is right for a rootless daemon too.
  # shellcheck disable=SC2016
  docker run --rm --network none --user 0 --volume "$run:/owned/run" --volume "$checkpoints:/owned/checkpoints" \
    --entrypoint /bin/sh -- "$image" -c 'find /owned/* -user 0 -exec chown -h "$(stat -c %u:%g /owned/run)" {} +'
fi
exit "$code"
