#!/bin/bash
# Nodes as containers of Apptainer or Singularity.
#
# usage: apptainer.sh pull RUN_FOLDER IMAGE ECR_REGION SRUN...       once, in the batch script
#        apptainer.sh exec RUN_FOLDER VARIABLES OPTION... -- COMMAND...    on each node
# IMAGE is an absolute path or a URI. VARIABLES, joined by commas, win over the image's own.
run=$2 image=$2/image
fail() {
  echo "sortie: $1" >&2
  exit 125
}
tool=$(command -v apptainer || command -v singularity) ||
  fail "$SLURMD_NODENAME has neither apptainer nor singularity on PATH: load its module before you submit, or in your profile"
prefix=APPTAINER
[[ $tool == */singularity && $("$tool" --version) != apptainer* ]] && prefix=SINGULARITY
trap '' USR1 USR2

# Leaves $image, which later attempts use too: a link, a .sif file, or a folder where such a file cannot be mounted.
pull() {
  local source=$1 ecr_region=$2 form=()
  [[ ! -e $image ]] || return 0
  [[ $source != /* || -r $source ]] || fail "$SLURMD_NODENAME cannot read the image $source"
  [[ -r /dev/fuse && -w /dev/fuse || $("$tool" buildcfg) == *SUID_INSTALL=1* ]] || form=(--sandbox --fix-perms)
  if [[ -d $source || ($source == /* && ${#form[@]} == 0) ]]; then
    ln -sfn "$source" "$image"
    return
  fi
  if [[ $ecr_region ]] && command -v aws >/dev/null; then
    export "${prefix}_DOCKER_USERNAME=AWS" "${prefix}_DOCKER_PASSWORD=$(aws ecr get-login-password --region "$ecr_region")"
  fi
  rm -rf "$image.draft" && mkdir "$image.draft" &&
    "$tool" --quiet build "${form[@]}" "$image.draft/image" "$source" &&
    mv -T "$image.draft/image" "$image" && rmdir "$image.draft"
}

if [[ $1 == pull ]]; then
  (pull "$3" "$4") || fail "cannot get the image $3"
  exec "${@:5}"
fi

for name in ${3//,/ }; do
  [[ ! ${!name+set} ]] || export "${prefix}ENV_$name=${!name}"
done
# Values stay text, and the packages of the node and of the home folder stay out of the image's Python.
export "${prefix}_NO_EVAL=1" PYTHONNOUSERSITE=1
unset PYTHONHOME PYTHONPATH VIRTUAL_ENV CONDA_PREFIX
shift 3
options=()
while [[ $1 != -- ]]; do
  options+=("$1")
  shift
done
shift
if nvidia-smi --list-gpus &>/dev/null; then
  options+=(--nv)
elif [[ -e /dev/kfd ]]; then
  options+=(--rocm)
fi

# The writable layer holds only some megabytes, so the code gets a folder on disk, which starts as the image's own.
own=$run/nodes/$SLURMD_NODENAME
chmod -R u+rwX "$own" && rm -rf "$own"/{code,config,scratch} && mkdir "$own"/{code,config,scratch} || exit 125
# shellcheck disable=SC2016
"$tool" --quiet exec --pwd / --bind "$run" "$image" \
  /bin/sh -c '[ ! -d /opt/ml/code ] || { cp -RP /opt/ml/code/. "$0" && chmod -R u+w "$0"; }' "$own/code" || exit 125

exec "$tool" --quiet exec --writable-tmpfs --pwd / --bind "$own/code:/opt/ml/code,$own/config:/opt/ml/input/config" \
  "${options[@]}" "$image" "$@"
