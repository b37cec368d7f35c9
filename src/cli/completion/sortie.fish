# Completion for sortie. In ~/.config/fish/config.fish: sortie completion fish | source
function __sortie_complete
    set -l program (string replace -r '^~/' "$HOME/" -- (commandline -opc)[1])
    set -l lines (command $program complete (commandline -pc | string collect) 2>/dev/null)
    set -l word (commandline -tc)
    set -l head (string match -r '^.*=' -- "$word")
    set -l tail (string replace -r '^.*=' '' -- "$word")
    set -l choices $lines[2..-1]
    switch "$lines[1]"
        case files
            set -a choices (complete -C"__sortie_any_file $tail")
        case folders
            set -a choices (__fish_complete_directories "$tail" '')
    end
    for choice in $choices
        printf '%s%s\n' "$head" $choice
    end
end
complete -c sortie -f -a '(__sortie_complete)'
