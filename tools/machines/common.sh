# Shared by the scripts here, each of which runs hetero on another kind of machine.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
ROOT=$PWD
BIN=$(realpath -s "${BIN:-.venv/bin}")
WORK=$(realpath -m "${WORK:-.venv/machines}/$(basename "$0" .sh)")
PIP=("$BIN/python" -m pip --quiet --disable-pip-version-check)
GENERATOR=(threephoton --events 1e6 --json)
mkdir -p "$WORK"

fail() {
    echo "$*" >&2
    exit 1
}

# field KEY: of the JSON document on the standard input
field() {
    "$BIN/python" -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"
}

# same_digest LABEL COMMAND…: a run of the generator must give the digest of this machine's CPU
same_digest() {
    local label=$1 found
    shift
    : "${EXPECTED:=$("$BIN/hetero" "${GENERATOR[@]}" --device numba | field digest)}"
    found=$("$@" | field digest)
    [ "$found" = "$EXPECTED" ] || fail "$label: the digest is $found, and not $EXPECTED."
    echo "$label: digest $found"
}
