#!/usr/bin/env bash
# Installs the committed code outside the checkout, and runs it as a new user would.
#
#   scripts/test-install.sh [pip] [uv] [quick-start]    (default: pip and uv)
#
# `uv` is the README's command, and `pip` is plain pip with OpenNMT-py's own torch. Each environment takes about 6 GB.
# With FOLDER set, the work is done there and kept.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ -z "${FOLDER:-}" ]; then
    FOLDER=$(mktemp -d)
    trap 'rm -rf "$FOLDER"' EXIT
fi
mkdir -p "$FOLDER"
cd "$FOLDER"
unset PYTHONPATH

use() {
    local route=$1
    [ -e "$route" ] || "${PYTHON:-python3}" -m venv "$route"
    export VIRTUAL_ENV=$PWD/$route PATH=$PWD/$route/bin:$PATH
    [ ! -e "$route/installed" ] || return 0
    rm -rf "$route/clone"
    git clone --quiet "$checkout" "$route/clone"
    if [ "$route" = pip ]; then
        pip install --quiet "./$route/clone"
        pip check
    else
        pip install --quiet uv
        echo 'torch>=2.10' | uv pip install --quiet --overrides - "./$route/clone"
        python -c 'import torch; assert torch.__version__ >= "2.10", torch.__version__'
    fi
    rm -rf "$route/clone"
    touch "$route/installed"
}

experiment() {
    local name=$1
    shift
    [ -e "$name" ] || synmt init "$name" "$@"
    cd "$name"
    snakemake --cores all
    dvc repro
    for system in transformer syntaligner-bi multisource-unlex; do
        grep -q "^$system"$'\t' results/bleu.tsv
    done
    test -s results/report.html
    rm -rf exported
    synmt export multisource-unlex exported
    test -n "$(head -n 1 artifacts/split/train/source.txt | synmt translate exported)"
}

[ $# -gt 0 ] || set -- pip uv
for part in "$@"; do
    case $part in
        pip | uv) (use "$part"; experiment "smoke-$part" --preset smoke) ;;
        quick-start) (use pip; experiment quick-start) ;;
        *) echo "Unknown part: $part. Parts: pip, uv, quick-start." >&2; exit 2 ;;
    esac
    echo "$part: passed"
done
