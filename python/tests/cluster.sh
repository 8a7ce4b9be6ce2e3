#!/usr/bin/env bash
# Run a command that starts Ray, with the object stores of tests/servers.sh, where only loopback can be
# reached. Ray contacts cloud metadata addresses when it starts, whatever its settings.
#
#   python/tests/cluster.sh python -m pytest python/tests/test_ray.py
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)

if [ -z "${FLETCH_LOOPBACK_ONLY:-}" ]; then
  export FLETCH_SERVERS=${FLETCH_SERVERS:-$HOME/.cache/fletch/servers}
  "$checkout/tests/servers.sh" true # Installing needs the network.
  as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(--map-root-user)
  FLETCH_LOOPBACK_ONLY=1 exec unshare --net "${as_root[@]}" "$0" "$@"
fi

ip link set lo up
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
echo '{}' >"$HOME/ray_bootstrap_config.yaml"
export HOME RAY_TMPDIR=$HOME RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
export PYTHONPATH=$checkout/python${PYTHONPATH:+:$PYTHONPATH}
"$checkout/tests/servers.sh" "$@"
