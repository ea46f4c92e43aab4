#!/usr/bin/env bash
# Fails if "make generate" changes anything. Uncommitted edits do not matter.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { find pkg/apis charts docs -type f -exec cksum {} + | sort -k3; }

before=$(checksums)
make --no-print-directory generate
if ! diff <(echo "$before") <(checksums); then
  echo "Generated files were stale, and are now current. Commit them." >&2
  exit 1
fi
