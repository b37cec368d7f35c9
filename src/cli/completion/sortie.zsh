#compdef sortie
# Completion for sortie. In ~/.zshrc, after compinit: eval "$(sortie completion zsh)"
_sortie() {
  local -a lines whole unfinished
  local line program=${(Q)words[1]} found=1
  lines=("${(@f)$(command "${program/#\~\//$HOME/}" complete "${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
  for line in "${(@)lines[2,-1]}"; do
    line=${${line%$'\t'}/$'\t'/:}
    if [[ ${line%%:*} == *[=.] ]]; then unfinished+=("$line"); else whole+=("$line"); fi
  done
  compset -P '*='
  _describe sortie whole -- unfinished -S '' && found=0
  case $lines[1] in
    files) _files && found=0 ;;
    folders) _files -/ && found=0 ;;
  esac
  return found
}
# Loaded from fpath, this file is itself the function's first call.
if [[ $funcstack[1] == _sortie ]]; then _sortie "$@"; else compdef _sortie sortie; fi
