#!/bin/sh
# A Slurm of two nodes, for slurm.lua. It is the first process of namespaces of its own, where only
# loopback exists, and everything in them ends when its standard input is closed.
# Arguments: its folder, and the CPUs of each node.
set -eu
cd "$1"
export SLURM_CONF="$1/slurm.conf"

ip link set lo up
# With 127.0.0.1 alone, getaddrinfo takes it that there is no IPv4.
ip address add 127.0.0.2/8 dev lo
hostname login
echo '127.0.0.1 localhost login node1 node2' >hosts
mount --bind hosts /etc/hosts

cat >slurm.conf <<END
ClusterName=testbed
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket=$1/munge.socket
StateSaveLocation=$1
SlurmdSpoolDir=$1/%n
SlurmctldPidFile=$1/controller.pid
SlurmdPidFile=$1/%n.pid
SlurmctldLogFile=$1/controller.log
SlurmdLogFile=$1/%n.log
TmpFS=$1/%n-tmp
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/linear
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=5
NodeName=node1 Port=7001 CPUs=1
NodeName=node2 Port=7002 CPUs=1
PartitionName=all Nodes=ALL Default=YES
END

(umask 077 && head -c 64 /dev/urandom >munge.key)
munged --force --key-file="$1/munge.key" --socket="$1/munge.socket" --pid-file="$1/munge.pid" \
  --log-file="$1/munge.log" --seed-file="$1/munge.seed"
slurmctld -D -c &

# Open MPI tells nodes apart by their host names.
start_node() {
  mkdir "$1" "$1-tmp"
  # shellcheck disable=SC2016
  taskset -c "$2" unshare --uts sh -c 'hostname "$0" && exec slurmd -D -N "$0"' "$1" &
}
{
  until scontrol ping; do sleep 0.1; done
  start_node node1 "$2"
  start_node node2 "$3"
  until [ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]; do sleep 0.1; done
  touch ready
} &
cat >/dev/null
