#!/bin/bash
# One attempt of a job: runs srun, asks its nodes to stop on request, at max_run or before Slurm's time limit, and then
# requeues the job or records its end. The runner's supervisor carries out the stop (runner/README.md).
#
# usage, in the run's folder: attempt.sh --max-run SECONDS|none --grace SECONDS
#   --at-limit stop|requeue-if-saved|requeue --checkpoints FOLDER SRUN...
#
# Some sites send a signal to every process of a step, and a cancelled job has only KillWait left. So a stop travels as
# SIGURG, which all ignore but this script and node.sh, and the job stays alive while the training script saves.
max_run=$2 grace=$4 at_limit=$6 checkpoints=$8
shift 8
job=$(readlink job-id) # Not SLURM_JOB_ID: that of an array's last task stands for the whole array.
never=$((1 << 40))
[[ $max_run != none ]] || max_run=$never
spare=15 # seconds beyond the grace, for the runners to end and for the requeue
most_requeues=20 # without max_run: a script that saves and never resumes would go on for ever

cause=
declare -A warned_at
trap 'cause=stop' URG
trap 'signalled=1' TERM INT HUP
trap 'warned_at[USR1]=$(date +%s)' USR1
trap 'warned_at[USR2]=$(date +%s)' USR2

about_job() { SLURM_TIME_FORMAT=%s squeue --noheader --all --states=all --jobs="$job" --Format="$1" | tr -d ' '; }
record() { echo "${*:2}" >"$1.new" && mv -f "$1.new" "$1"; }
record_progress() { record progress "$first_start" $((used_before + SECONDS)); }
finish() {
  record ending "$1" "$2" "$(date +%s)"
  # What apptainer.sh has pulled. Slurm may still requeue a job that it has ended itself.
  [[ $1 == slurm || ! -e image ]] || rm -rf image
  exit "$2"
}

# Sets limit and warning, in seconds from this attempt's start. Called repeatedly, since the limit can change.
learn_time_limit() {
  local end notice=$((grace + spare))
  next_look=$((SECONDS + 300))
  end=$(about_job EndTime)
  [[ $end =~ ^[0-9]+$ ]] || {
    next_look=$((SECONDS + 20))
    return
  }
  limit=$((end - start))
  warning=$((limit - (notice < limit / 2 ? notice : limit / 2)))
}

free_port() {
  local port=$((20000 + SLURM_JOB_ID % 9000))
  while grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do port=$((port + 1)); done
  echo $port
}

# The clock of each node's log, as engines/log_files.hpp describes it. It ticks less often as the job gets older.
declare -A logged
next_tick=0
tick_clocks() {
  local log size written
  next_tick=$((SECONDS + (SECONDS < 500 ? SECONDS / 100 : 5)))
  while read -r log size written; do
    [[ ! $log || $size == "${logged[$log]:-0}" ]] || echo "$size $written" >>"$log.times"
    logged[${log:-none}]=$size
  done <<<"$(LC_ALL=C stat --format='%n %s %.3Y' logs/node-*.{log,err})"
} 2>/dev/null

# A small file counts by its content, so that writing the same again is no progress. Large ones take too long to read.
checkpoint_digest() {
  find -H "$checkpoints" -type f -size -65k -exec cksum {} + -o -type f -printf '%P %s %T@\n' -o -type l -printf '%P %l\n' |
    LC_ALL=C sort | cksum
} 2>/dev/null

# Prints the cause for which the run ends at its time limit, or nothing when another attempt should follow.
why_not_requeue() {
  if [[ $at_limit == stop ]]; then
    echo time-limit
  elif [[ $at_limit == requeue-if-saved ]] && ! compgen -G 'nodes/*/output/saved' >/dev/null; then
    echo not-saved
  elif [[ $found == "$found_before" && $found == "$(checkpoint_digest)" ]]; then
    echo no-progress
  elif ((max_run == never && requeues >= most_requeues)); then
    echo too-many-attempts
  fi
}

# `scancel --batch` and `--signal=B:USR1` reach only this script. Other forms reach the nodes too, as node.sh notes.
pass_signals_on() {
  local name got
  for name in "${!warned_at[@]}"; do
    (($(date +%s) > warned_at[$name] + 1)) || continue
    got=$(cat "results/got-$name")
    ((got >= warned_at[$name] - 1)) || scancel --quiet --signal="$name" "$job"
    unset "warned_at[$name]"
  done
  [[ $signalled != 1 ]] || { signalled=passed-on && scancel --quiet --signal=URG "$job"; }
} 2>/dev/null

step_lives() { kill -0 "$step" 2>/dev/null; }

watch_step() {
  local next_record=60
  while step_lives && [[ ! $cause ]]; do
    ((SECONDS < next_look && SECONDS < warning)) || learn_time_limit
    if ((SECONDS >= next_record)); then
      record_progress
      next_record=$((SECONDS + 60))
    fi
    ((SECONDS < next_tick)) || tick_clocks
    pass_signals_on
    if [[ -e stop ]]; then
      cause=stop
    elif ((used_before + SECONDS >= max_run)); then
      cause=max-run
    elif ((SECONDS >= warning)); then
      cause=time-limit
    else
      sleep 0.5
    fi
  done
}

end_step() {
  local deadline=$((SECONDS + grace + 5)) next_signal=0
  ((deadline < limit - 5)) || deadline=$((limit - 5))
  [[ ! -d image.draft ]] || deadline=0 # The image is still being pulled, so no node has started.
  while step_lives && ((SECONDS < deadline)); do
    # More than once, for a node that was not yet listening.
    if ((SECONDS >= next_signal)); then
      scancel --quiet --signal=URG "$job"
      next_signal=$((SECONDS + 5))
    fi
    sleep 0.2
  done
  step_lives && kill -TERM "$step" # srun then kills its tasks
}

SECONDS=0
start=$(date +%s)
first_start=$start used_before=0 next_look=0 limit=$never warning=$never
[[ -e progress ]] && read -r first_start used_before <progress
rm -f ending results/* nodes/*/output/{saved,watch.json}
record_progress
[[ -e stop ]] && finish stop 143
((used_before < max_run)) || finish max-run 143
unset "${!SQUEUE_@}" "${!SCANCEL_@}"
if [[ $at_limit != stop ]]; then
  found_before=$(cat checkpoints-found 2>/dev/null) found=$(checkpoint_digest)
  record checkpoints-found "$found"
  requeues=$(cat requeues 2>/dev/null)
fi

SORTIE_MASTER_PORT=$(free_port) SORTIE_CLUSTER_KEY=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n') "$@" &
step=$!
watch_step
step_lives && end_step
while step_lives; do sleep 0.1; done
wait "$step"
code=$?
record_progress
tick_clocks

# srun gives the highest code of all, which may be that of a node that it ended itself.
((code != 0)) && [[ -L results/first-failure ]] && code=$(readlink results/first-failure)
state=$(about_job State)
if [[ $signalled || ${state:-RUNNING} != RUNNING ]]; then
  finish slurm $((code ? code : 143))
fi
if [[ ! $cause && $code == 0 && -e results/signalled ]]; then
  # Preemption with a GraceTime signals the tasks alone, and Slurm takes a job that then ends as done.
  [[ ! -e stop && $(about_job PreemptTime) =~ ^[0-9]+$ ]] && scontrol requeue "$job" && exit
  code=143
fi
[[ $cause && -e stop ]] && cause=stop
[[ $cause == time-limit ]] && ((used_before + SECONDS >= max_run)) && cause=max-run
if [[ $cause == time-limit ]] && cause=$(why_not_requeue) && [[ ! $cause ]]; then
  echo "sortie: this attempt has reached its time limit; requeueing the job"
  record requeues $((requeues + 1))
  scontrol requeue "$job" && exit
  cause=not-requeued
fi
# Never 0 for a job that was cut short, or one that waits for it with afterok would start.
[[ $cause ]] && finish "$cause" $((code ? code : 143))
finish finished "$code"
