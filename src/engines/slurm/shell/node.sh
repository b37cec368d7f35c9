#!/bin/sh
# One node's task: starts the runner, passes Slurm's signals on to it, and leaves results/RANK.json.
#
# Most sites signal only the task. Others signal every process, and the runner then takes both copies for one.
# SIGURG is Sortie's own request to stop.
#
# usage: node.sh RUN_FOLDER WORKING_FOLDER COMMAND...
run=$1 rank=$SLURM_NODEID host=$SLURMD_NODENAME
cd "$2" 2>/dev/null || :
shift 2
written=$run/nodes/$host/output/result.json
result=$run/results/$rank.json

# The step's own list: the job's is stale once HyperPod has replaced a node.
export SORTIE_HOSTS="$SLURM_STEP_NODELIST" SORTIE_NODE_RANK="$rank"
mkdir -p "${written%/*}"
rm -f "$written" "$result"
[ "${SLURM_RESTART_COUNT:-0}" = 0 ] || echo "sortie: attempt $((SLURM_RESTART_COUNT + 1)), on $host"

child='' stopping='' stopped=''
stop() {
  stopping=1
  [ -z "$child" ] || [ -n "$stopped" ] || { stopped=1 && kill -TERM "$child" 2>/dev/null; }
}
# shellcheck disable=SC2317,SC2329
warn() {
  [ -z "$child" ] || kill -"$1" "$child" 2>/dev/null
  [ "$rank" != 0 ] || date +%s >"$run/results/got-$1" # for attempt.sh, on the same machine
}
trap stop TERM INT HUP URG
trap 'warn USR1' USR1
trap 'warn USR2' USR2
"$@" &
child=$!
[ -z "$stopping" ] || stop
while kill -0 "$child" 2>/dev/null; do
  wait "$child"
done
wait "$child"
code=$?

if [ -e "$written" ]; then
  cp "$written" "$result.new"
else
  outcome=failed
  # 125 is Docker's own failure; 126 and 127 are a program that could not start.
  case $code in 125 | 126 | 127) outcome=unready ;; esac
  [ -z "$stopping" ] || outcome=stopped
  printf '{"outcome": "%s", "exit_code": %d, "rank": %d, "time": %d, "see_log": true, "reason": "%s"}\n' \
    "$outcome" "$code" "$rank" "$(date +%s)" \
    "$host (rank $rank) exited with code $code before its script could finish" >"$result.new"
fi
mv -f "$result.new" "$result"

# A failure would make srun end the other nodes, which may still be saving.
[ -z "$stopping" ] || { : >"$run/results/signalled" && exit 0; }
[ "$code" = 0 ] || ln -s "$code" "$run/results/first-failure" 2>/dev/null
exit "$code"
