# shellcheck shell=bash
# Building images and putting them on the node. Each function prints the image's reference.

# go_build OUTPUT PACKAGE [MODULE] builds a static program. It does not use -trimpath, which would
# compile every dependency a second time.
go_build() { CGO_ENABLED=0 GOOS=linux go build -C "${3:-$repo}" -buildvcs=false -ldflags='-s -w' -o "$1" "$2"; }

# load ARCHIVE also names each image by its digest, as a pull from a registry would have.
load() {
	local imported tag digest
	[[ -f ${1:-} ]] || fail "\"${1:-}\" is not a file; usage: hack/cluster load IMAGE.tar"
	imported=$(in_node ctr --namespace k8s.io images import - <"$1" | sed -n 's/^unpacking \(.*\) (\(sha256:.*\)).*/\1 \2/p')
	[[ $imported ]] || fail "$1 holds no named image; save it with a tag"
	while read -r tag digest; do
		in_node ctr --namespace k8s.io images tag --force "$tag" "${tag%:*}@$digest"
	done <<<"$imported"
}

# publish TAG ARGUMENTS... builds an image with hack/image and hands it to the cluster.
publish() (
	local archive
	archive=$(mktemp --suffix .tar)
	trap 'rm -f "$archive"' EXIT
	go run -C "$repo" ./hack/image -output "$archive" -tag "$@"
	${E2E_LOAD:-load} "$archive"
)

# go_image PACKAGE holds that one program, at /NAME.
go_image() (
	local name folder
	name=$(basename "$1")
	folder=$(mktemp -d)
	trap 'rm -rf "$folder"' EXIT
	go_build "$folder/$name" "$1"
	publish "flint.test/$name:latest" -entrypoint "/$name" "$folder/$name=/$name"
)

# fetch_npm installs the locked npm servers once, and prints their folder.
fetch_npm() {
	local folder
	folder=$cache/npm-servers-$(sha256sum <"$repo/hack/node/npm/package-lock.json" | cut -c1-12)
	mkdir -p "$folder"
	(
		flock 9
		[[ ! -e $folder/.installed ]] || exit 0
		command -v npm >/dev/null || fail "the tests' MCP servers need Node.js 20 or later, and npm is not on the PATH"
		cp "$repo"/hack/node/npm/package{,-lock}.json "$folder"
		npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error
		touch "$folder/.installed"
	) >&2 9>"$folder.lock"
	echo "$folder"
}

# npm_image holds this machine's Node.js with its libraries, and the servers in /app.
npm_image() {
	local servers node library copies=()
	servers=$(fetch_npm)
	node=$(node --print process.execPath)
	for library in $(ldd "$node" | grep -o '/[^ ]*'); do
		if [[ $library == */ld-linux* ]]; then
			copies+=("$library=$library")
		else
			copies+=("$library=/usr/lib/${library##*/}")
		fi
	done
	publish flint.test/node:latest -entrypoint /usr/local/bin/node \
		"${copies[@]}" "$node=/usr/local/bin/node" "$servers/node_modules=/app/node_modules"
}
