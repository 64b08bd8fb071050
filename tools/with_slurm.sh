#!/usr/bin/env bash
# Run a command while this machine is a Slurm cluster of one node, on loopback alone:
#   sudo tools/with_slurm.sh .venv/bin/snakemake --profile workflow/profiles/slurm --cores 2
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
set -euo pipefail

# An srun inside a job does not inherit SLURM_CONF, so the config must be at the default path.
config=/etc/slurm/slurm.conf
if [[ -e $config ]]; then
    echo "$config exists, so this machine may have a Slurm of its own. Use that." >&2
    exit 2
fi

state=$(mktemp -d)
daemons=()
stop() {
    timeout 10 scancel --me 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$config" "$state"
}
trap stop EXIT

chmod 755 "$state"
mkdir -p "$state/state" "$state/spool" "$(dirname $config)"
host=$(hostname -s)
cat >$config <<END
ClusterName=subvert
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$state/state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) $(slurmd -C | grep -o 'RealMemory=[0-9]*')
PartitionName=main Nodes=ALL Default=YES State=UP
END

start() {
    "$@" >>"$state/log" 2>&1 &
    daemons+=($!)
}
await() {
    for _ in {1..60}; do
        "$@" && return
        sleep 0.5
    done
    cat "$state/log" >&2
    exit 1
}
is_idle() { [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; }

mungekey --create --keyfile "$state/munge.key"
start munged --foreground --socket "$state/munge.sock" --key-file "$state/munge.key" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed"
await test -S "$state/munge.sock"
start slurmctld -D
start slurmd -D
await is_idle

"$@"
