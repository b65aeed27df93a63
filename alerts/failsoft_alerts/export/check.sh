#!/bin/sh
# Checks the rules and runs their tests. Needs only promtool, on PATH or named in PROMTOOL.
set -eu

promtool=$(command -v "${PROMTOOL:-promtool}") || {
    echo "promtool was not found. It comes with Prometheus: https://prometheus.io/download/" >&2
    exit 2
}
here=$(dirname -- "$0")

# One profile at a time: the two have alerts of the same name.
for profile in production drill; do
    "$promtool" check rules "$here/rules/$profile"/*.yml
    "$promtool" test rules "$here/tests/$profile"/*.yml
done
