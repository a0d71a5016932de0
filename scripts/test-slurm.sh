#!/usr/bin/env bash
# Runs part of the smoke preset through profiles/slurm on a real one-node Slurm, or runs COMMAND on that cluster instead.
#
#     scripts/test-slurm.sh [COMMAND...]
#
# The cluster has its own network, mounts, host name and process table. It reaches no other cluster, changes no file
# of the system, and its processes end with the script.
set -euo pipefail

fail() {
    echo "test-slurm: $*" >&2
    exit 1
}

check_machine() {
    local pair missing=()
    for pair in slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ip:iproute2 unshare:util-linux; do
        command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
    done
    ((${#missing[@]} == 0)) || fail "these Debian packages are missing: ${missing[*]}"
    python -c 'import synmt, snakemake_executor_plugin_slurm' || fail "run 'make install' first."
    ((EUID == 0)) || fail "slurmd and the namespaces need root."
}

start_cluster() {
    local state=$TEST_SLURM_FOLDER/slurm
    mkdir -p "$state"/{etc,controller,node}
    unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SNAKEMAKE_@}"

    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # Slurm resolves no name on a host whose only address is 127.0.0.1
    # The configuration lies at its default path, since the executor hides SLURM_CONF from srun.
    mount --bind "$state/etc" /etc/slurm
    mount -t tmpfs -o mode=755 tmpfs /run

    # The memory and the GPUs are make-believe, so that the profile's requests are granted as they stand.
    # Jobs are not told of the GPUs, since they would refuse one that torch cannot use.
    printf 'Name=gpu Flags=no_gpu_env File=%s\n' /dev/zero /dev/full >/etc/slurm/gres.conf
    cat >/etc/slurm/slurm.conf <<END
ClusterName=synmt
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
MinJobAge=86400
GresTypes=gpu
NodeName=localhost CPUs=4 RealMemory=256000 Gres=gpu:2
PartitionName=test Nodes=localhost Default=YES State=UP
END

    mkdir /run/munge
    mungekey --create --keyfile=/run/munge/key
    munged --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file=/run/munge/log
    slurmctld
    slurmd
    for _ in {1..30}; do
        [[ $(sinfo --noheader --format=%T) == idle ]] && return
        sleep 1
    done
    fail "the node did not come up. See $state/slurmctld.log and slurmd.log."
}

run_smoke() {
    synmt init "$TEST_SLURM_FOLDER/smoke" --preset smoke
    cd "$TEST_SLURM_FOLDER/smoke"
    # Each job starts Snakemake anew, so these systems stand for the rest. They use every rule that the preset does.
    python - <<'END'
import yaml

params = yaml.safe_load(open("params.yaml"))
kept = ("transformer", "transformer-continued", "syntaligner-guided", "multisource-lex")
params["evaluation"].pop("primary")
params |= {"systems": {name: params["systems"][name] for name in kept}, "sweeps": {}}
yaml.safe_dump(params, open("params.yaml", "w"), sort_keys=False)
END
    # This cluster has no accounting database for sacct, and nobody minds frequent questions.
    timeout --kill-after=30 3600 snakemake --profile profiles/slurm \
        --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2
}

check_smoke() {
    local made completed listed scored
    made=$(printf '%s\n' work/.orders/*/* | cut -d/ -f3,4 | grep -v '^download/' | sort)
    completed=$(squeue --noheader --states=COMPLETED --format=%k | sed -E 's|^rule_(.*)_wildcards_.*([0-9a-f]{20}).*|\1/\2|' | sort)
    diff <(echo "$made") <(echo "$completed") || fail "the planned jobs (<) are not the ones that Slurm ran (>)."

    squeue --noheader --states=COMPLETED --Format=Comment:80,tres-per-job:40 >"$TEST_SLURM_FOLDER/gpus"
    ! grep -E '^rule_(train|finetune|translate)_' "$TEST_SLURM_FOLDER/gpus" | grep -v gpu || fail "these had no GPU."
    ! grep -E '^rule_(tokenize|score)_' "$TEST_SLURM_FOLDER/gpus" | grep gpu || fail "these took a GPU."

    listed=$(python -c 'import yaml; print(*yaml.safe_load(open("params.yaml"))["systems"], sep="\n")' | sort)
    scored=$(tail -n +2 results/bleu.tsv | cut -f1 | grep -v @ | sort -u)
    diff <(echo "$listed") <(echo "$scored") || fail "results/bleu.tsv (>) lacks systems of params.yaml (<)."
    echo "test-slurm: $(wc -l <<<"$completed") Slurm jobs scored $(wc -l <<<"$scored") systems in $SECONDS s."
}

if [[ -v TEST_SLURM_FOLDER && $$ == 1 ]]; then
    trap 'exit 130' INT TERM # a namespace's first process ignores signals that it has no handler for
    start_cluster
    if (($#)); then
        "$@"
    else
        run_smoke
        check_smoke
    fi
else
    PATH=$(realpath "$(dirname "$0")/..")/.venv/bin:$PATH:/usr/sbin
    check_machine
    TEST_SLURM_FOLDER=$(mktemp -d -t synmt-slurm.XXXXXX)
    export TEST_SLURM_FOLDER
    setpriv --pdeathsig KILL unshare --net --mount --uts --pid --mount-proc --kill-child bash "$0" "$@" ||
        fail "failed. Its files are in $TEST_SLURM_FOLDER."
    rm -r "$TEST_SLURM_FOLDER"
fi
