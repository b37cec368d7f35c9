# shellcheck shell=bash
# Masks secrets in what `setup` prints, as the runner does for all that comes later. setup.sh reads this file.
#
# usage: . mask_setup.sh VARIABLE...; SETUP; sortie_end_masking
sortie_mask_lines() {
  set +eu -f
  local LC_ALL=C IFS=$'\r\n' name text line texts=()
  for name; do
    for text in ${!name}; do ((${#text} < 4)) || texts+=("$text"); done
  done
  while IFS= read -r line || [[ $line ]]; do
    for text in "${texts[@]}"; do line=${line//"$text"/********}; done
    printf '%s\n' "$line"
  done
}

sortie_end_masking() {
  local tries=20 # not for ever: what setup left in the background still holds the pipe
  trap - EXIT
  exec 1>&"$sortie_out" 2>&"$sortie_err" {sortie_out}>&- {sortie_err}>&-
  while ((tries-- > 0)) && kill -0 "$sortie_masker" 2>/dev/null; do sleep 0.05; done
}

exec {sortie_out}>&1 {sortie_err}>&2 > >(sortie_mask_lines "$@") 2>&1
sortie_masker=$!
trap sortie_end_masking EXIT
