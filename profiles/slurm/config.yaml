# snakemake --profile profiles/slurm
# Threads and GPUs follow `hardware` in params.yaml. docs/clusters.md in synmt's repository has the rest.
# Snakemake also reads profiles/default, whose keys win.
executor: slurm
jobs: 100                   # queued or running at once
resources:
  gpu: 32                   # the same for GPUs; at least `hardware.devices`
local-cores: 2              # downloads and the final tables, on the submitting host
retries: 3                  # after a time limit or any other failure; a training resumes
keep-going: true
keep-incomplete: true       # a folder that appeared just before the time limit is whole
latency-wait: 120           # seconds for a node's files to show on the submitting host
slurm-logdir: logs/slurm
# slurm-status-command: squeue   # where `sacct` does not work

# Sized for WMT17's 5.9M pairs. `runtime` is in minutes, and `attempt` counts from 1.
default-resources:
  # slurm_account: my-account
  # slurm_partition: cpu
  mem_mb: 4000 * attempt
  runtime: 120 * attempt
  # One task on one node, which starts a process for each of its GPUs.
  nodes: 1
  tasks_per_gpu: 0

set-resources:
  read_text:
    runtime: 240 * attempt
  tokenize:
    runtime: 360 * attempt
  split:
    mem_mb: 8000 * attempt
  truecase:
    mem_mb: 8000 * attempt
  learn_bpe:
    mem_mb: 16000 * attempt
    runtime: 240 * attempt
  apply_bpe:
    runtime: 240 * attempt
  project:
    runtime: 360 * attempt

  # These can use GPUs. `gpu_model: a100` asks for one kind.
  build_parser:
    # slurm_partition: gpu
    mem_mb: 16000
    runtime: 240 * attempt
  parse:                    # one shard: for shorter jobs, raise `parsing.shards`
    # slurm_partition: gpu
    mem_mb: 16000
    runtime: 360 * attempt
  train:
    # slurm_partition: gpu
    mem_mb: 48000           # for all its devices together
    runtime: 1440
  trial:
    # slurm_partition: gpu
    mem_mb: 48000
    runtime: 1440
  finetune:
    # slurm_partition: gpu
    mem_mb: 48000
    runtime: 1440
  align_words:              # a guided system's job aligns the whole training data
    # slurm_partition: gpu
    mem_mb: 16000 * attempt
    runtime: 720 * attempt
  probe:
    # slurm_partition: gpu
    mem_mb: 16000
  translate:
    # slurm_partition: gpu
    mem_mb: 16000
  ensemble:
    # slurm_partition: gpu
    mem_mb: 16000
  contrast:
    # slurm_partition: gpu
    mem_mb: 16000
