#!/usr/bin/env bash
# Trains, resumes and decodes every method on a GPU, and times Transformer-Base beside onmt_train.
# With the argument `cpu` it runs the same code small. It needs neither Snakemake nor a network.
set -euo pipefail
cd "$(dirname "$0")/.."
export DEVICE="${1:-cuda}"

if [ "$DEVICE" = cuda ] && ! python -c "import torch; torch.ones(1, device='cuda').item()" 2> /dev/null; then
    echo "torch cannot use a GPU here. \`make test-gpu DEVICE=cpu\` runs the same checks on the CPU." >&2
    exit 1
fi
python -m pytest tests/gpu --numprocesses auto --maxprocesses 8 -q
python -m benchmarks.speed.gpu "$DEVICE"
