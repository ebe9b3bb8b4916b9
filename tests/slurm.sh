#!/usr/bin/env bash
# A private Slurm of two nodes on this machine's loopback, from Debian's packages. Nothing is installed.
#
#   tests/slurm.sh fetch PACKAGES          download and unpack the packages into that folder
#   tests/slurm.sh run PACKAGES STATE PORT as an ordinary user: serve on PORT to PORT+2 until it is ended
#
# STATE/bin then has sbatch, squeue and the rest. They need SLURM_CONF=STATE/slurm.conf.
set -euo pipefail
packages=$(realpath -m "$2")

if [ "$1" = fetch ]; then
  mkdir -p "$packages" && cd "$packages"
  apt-get download -qq slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2 \
    libdbus-1-3 libhwloc15 libjson-c5 libnuma1
  for package in *.deb; do dpkg-deb -x "$package" .; done
  exit
fi

[ "$(id -u)" != 0 ] || { echo "error: run this as an ordinary user, who cannot change control groups" >&2; exit 2; }
state=$(realpath -m "$3") port=$4
plugins=$(echo "$packages"/usr/lib/*/slurm-wlm)
libraries=$plugins:$(dirname "$plugins"):$packages/lib/$(basename "$(dirname "$plugins")")
mkdir -p "$state"/{bin,controller} && cd "$state"

for program in "$packages"/usr/bin/s* "$packages"/usr/sbin/*; do
  wrapper=bin/$(basename "$program" -wlm)
  printf '#!/bin/bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$libraries" "$program" >"$wrapper"
  chmod +x "$wrapper"
done

# The nodes claim more than the machine has, so that jobs of several ranks fit.
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
PluginDir=$plugins
PlugStackConfig=/dev/null
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/%n.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/ended.txt
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=5
NodeName=one NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=2 RealMemory=64000
NodeName=two NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=2 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
END
echo CgroupPlugin=cgroup/v1 >cgroup.conf

export SLURM_CONF=$state/slurm.conf
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
bin/mungekey --create --force --keyfile munge.key
bin/munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2>munge.log &
until [ -S munge.socket ]; do sleep 0.1; done
bin/slurmctld -D -c 2>/dev/null &
for node in one two; do bin/slurmd -D -N $node -d "$state/bin/slurmstepd" 2>/dev/null & done
wait -n
