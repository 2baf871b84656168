-- A stand-in for Flux and for `module`. It records each call, knows only the options of Flux's
-- manual that Flopsmith may use, and starts the tasks of `flux run` here, without MPI.
local cli = require("tests.support.cli")
local files = require("support.files")

local flux = {}

local RECORD = [[#!/bin/sh
printf '%s\n' "${0##*/} $*" >>"${0%/*}/calls"
]]

-- With mpibind on, task n gets the n-th word of $MASKS as its CPUs. The probe of the launcher is
-- told that its ranks met if the job has $NEEDED_PMI.
local FLUX = [[
case $* in
'hostlist avail') echo "$HOSTS" && exit ;;
'hostlist -') paste -s -d , && exit ;;
'job timeleft') echo "$SECONDS_LEFT" && exit ;;
run\ *) shift ;;
*) echo "flux: unknown command" >&2 && exit 1 ;;
esac
masks= pmi=simple
while :; do
  case $1 in
  -N[0-9]*) nodes=${1#-N} ;;
  -n[0-9]*) tasks=${1#-n} ;;
  --setopt=mpibind=verbose:1) masks=${MASKS-} ;;
  --setopt=mpibind=off) masks= ;;
  --setopt=pmi=*) pmi=${1##*=} ;;
  --exclusive | --requires=host:?* | --setopt=exit-on-error | --setopt=[cg]pu-affinity=off) ;;
  -*) echo "flux-run: unrecognized arguments: $1" >&2 && exit 2 ;;
  *) break ;;
  esac
  shift
done
case $* in */mpi_size)
  [ $pmi = "${NEEDED_PMI-simple}" ] || tasks=1; echo "size $tasks" && exit ;; esac
if [ $pmi = pmix ] && [ "${NEEDED_PMI-}" = pmix ]; then export PMIX_RANK=0; fi
for task in $(seq 0 $((tasks - 1))); do
  id=$((task % (tasks / nodes)))
  mask=$(echo "$masks" | cut -d ' ' -f $((id + 1)))
  FLUX_JOB_ID=f1 FLUX_TASK_RANK=$task FLUX_TASK_LOCAL_ID=$id ${mask:+taskset -c $mask} "$@" || exit
done
]]

--- Options: hosts (names) and seconds_left. Returns `env`, which is that of a shell in an
--- allocation, and `calls()`, the command lines so far.
function flux.start(options)
  local folder = cli.scratch()
  files.write(folder .. "/flux", RECORD .. '[ "$1" != --version ] || exit 0\n' .. FLUX, "755")
  files.write(folder .. "/module", RECORD, "755")
  return {
    env = {
      PATH = folder .. ":" .. os.getenv("PATH"),
      FLUX_URI = "local://" .. folder,
      HOSTS = table.concat(options.hosts, ","),
      SECONDS_LEFT = tostring(options.seconds_left or 4294967295),
    },
    calls = function()
      return cli.lines(files.read(folder .. "/calls") or "")
    end,
  }
end

return flux
