#!/usr/bin/env bash
# Evaluates the chart's alerts, at their default settings, against scenarios.yaml.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v promtool >/dev/null; then
  echo "error: promtool is not on PATH; it comes with Prometheus" >&2
  exit 1
fi
chart=charts/karpenter-lifecycle
default() { sed -n "s/^  $1: //p" "$chart/values.yaml"; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
sed -e "s/STALLED_FOR/$(default stalledFor)/" -e "s/STALE_DAYS/$(default staleAMIDays)/" "$chart/monitoring/alerts.yaml" >"$work/alerts.yaml"
cp test/alerts/scenarios.yaml "$work"
promtool test rules "$work/scenarios.yaml"
