# shellcheck shell=bash
# Completion for sortie. In ~/.bashrc: eval "$(sortie completion bash)"
_sortie() {
  local paths word _
  COMPREPLY=()
  {
    read -r paths
    while read -r word _; do COMPREPLY+=("$word"); done
  } < <(command "${1/#\~\//$HOME/}" complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
  case $paths in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
  if [[ ${COMPREPLY[0]-} == *[=.] ]]; then compopt -o nospace; fi
}
complete -F _sortie sortie
