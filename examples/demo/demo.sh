#!/bin/sh
# The whole gate, with no key and no model.
set -eu
cd "$(dirname "$0")"

show() {
    printf '\n$ agentgate %s\n' "$*"
    agentgate "$@" --no-store 2>&1
}

echo "1. The plan has errors. The gate finds them, puts the source's values in their place, and checks again."
show run --draft plan.md --source shop

printf '\n%s\n' "2. This draft names a function that the code lacks. There is no value to put in its place, so it waits for a person."
status=0
show run --draft blocked.md --source shop || status=$?
[ "$status" = 1 ]
