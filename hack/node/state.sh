# shellcheck shell=bash
# Where the node keeps its state, and how to tell whether it runs. Sourced by every part.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
state=$(realpath -m "${FLINT_CLUSTER_DIR:-$repo/.cluster}")
cache=$(realpath -m "${FLINT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/flint-operator}")
export FLINT_CLUSTER_DIR=$state
export PATH=$state/bin:$PATH:/usr/sbin:/sbin

fail() {
	echo "hack/cluster: $*" >&2
	exit 1
}

# wait_for SECONDS COMMAND... repeats the command until it succeeds.
wait_for() {
	local deadline=$((SECONDS + $1)) output
	shift
	until output=$("$@" 2>&1); do
		((SECONDS < deadline)) || fail "gave up waiting for: $*${output:+$'\n'$output}"$'\n'"The node's logs are in $state/log."
		sleep 0.2
	done
}

# is_up checks the command line too, since a process id outlives its process in a file.
is_up() {
	[[ -s $state/pid ]] && grep -qsaF "$state" "/proc/$(<"$state/pid")/cmdline"
}

need_up() { is_up || fail "the node is not running; start it with: make cluster-up"; }

# in_node COMMAND... runs a command with the node's network and mounts.
in_node() { nsenter --target "$(<"$state/pid")" --net --mount --wd="$PWD" "$@"; }

kube() { in_node kubectl --kubeconfig "$state/kubeconfig" --cache-dir "$state/kubectl-cache" "$@"; }
