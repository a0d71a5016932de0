#!/usr/bin/env bash
# Installs the committed code with plain pip, outside the checkout, and runs it as a new user would.
#
#   scripts/test-install.sh [wheel] [git] [quick-start]    (default: all three)
#
# Each environment takes about 6 GB. With FOLDER set, the work is done there and kept.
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
    local route=$1 source="git+file://$checkout"
    if [ ! -e "$route/installed" ]; then
        "${PYTHON:-python3}" -m venv "$route"
        if [ "$route" = wheel ]; then
            rm -rf clone dist
            git clone --quiet "$checkout" clone
            "$route/bin/pip" wheel --quiet --no-deps --wheel-dir dist ./clone
            rm -rf clone
            source=$(echo dist/*.whl)
        fi
        "$route/bin/pip" install --quiet "$source"
        "$route/bin/pip" check
        touch "$route/installed"
    fi
    PATH="$PWD/$route/bin:$PATH"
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
}

[ $# -gt 0 ] || set -- wheel git quick-start
for part in "$@"; do
    case $part in
        wheel | git) (use "$part"; experiment "smoke-$part" --preset smoke) ;;
        quick-start) (use wheel; experiment quick-start) ;;
        *) echo "Unknown part: $part. Parts: wheel, git, quick-start." >&2; exit 2 ;;
    esac
    echo "$part: passed"
done
