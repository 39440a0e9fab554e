# Every stage starts here.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

repo=$PWD
tools=$repo/.venv/ci
# A test whose tool is missing fails instead of skipping.
export CI=true
export PATH=$tools/bin:$PATH

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT

fail() {
    echo "error: $*" >&2
    exit 1
}

# Takes a `kosyak` command, and runs its demo where no source can be found by accident.
demo_runs_with() {
    local output
    output=$(cd "$(mktemp -d -p "$scratch")" && timeout 300 "$1" demo) || fail "$1 demo failed"
    grep "record checks out" <<<"$output" || fail "$1 demo did not finish its game"
}
