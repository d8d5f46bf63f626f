.PHONY: dev-up
dev-up: dev-programs ## Start etcd, kube-apiserver, the manager and a flintd on loopback
	@.dev/dev up

.PHONY: dev-down
dev-down: ## Stop what dev-up started
	@if [[ -x .dev/dev ]]; then .dev/dev down; else echo 'The local cluster is not running.'; fi

.PHONY: demo
demo: dev-programs ## Start the local cluster, and approve an agent's tool with kubectl
	@.dev/dev demo

.PHONY: dev-programs
dev-programs:
	@hack/tools assets >/dev/null
	@echo 'Building the operator and the kubectl plugin, which takes a few minutes the first time ...'
	@$(MAKE) --no-print-directory plugin
	@go build -ldflags='-s -w' -o .dev/dev ./hack/dev

.PHONY: test-flintd
test-flintd: ## Run the contract suite against the flintd in FLINTD_URL and FLINTD_TOKEN
	@[[ -n $${FLINTD_URL:-} && -n $${FLINTD_TOKEN:-} ]] || { \
		echo 'Name a running flintd on this machine that no operator manages, as in:'; \
		echo '  FLINTD_URL=http://127.0.0.1:3546 FLINTD_TOKEN=$$(cat ~/.flintd/token) make test-flintd'; exit 1; } >&2
	go test -count=1 -v ./test/flintdsim/contract -flintd
