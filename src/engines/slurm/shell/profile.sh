# shellcheck shell=bash disable=SC1090,SC1091,SC2317,SC2329
# Comes before login.sh on slurm.host. It reads the user's profile, and hands its variables, functions and limits to a
# new shell. So what the profile prints, reads, traps or sets cannot disturb a call, and no logout file runs.
{
  {
    exec() { :; } # Some profiles end by starting another shell.
    . /etc/profile
    if [[ -r ~/.bash_profile ]]; then
      . ~/.bash_profile
    elif [[ -r ~/.bash_login ]]; then
      . ~/.bash_login
    else
      . ~/.profile
    fi
    builtin trap - DEBUG ERR
    builtin set +euvx
    builtin unset -f exec
    IFS=$'\n'
    # shellcheck disable=SC2046
    builtin export -f $(builtin compgen -A function)
  } </dev/null >/dev/null 2>&1 || :
  builtin exec "$BASH" -s
}
