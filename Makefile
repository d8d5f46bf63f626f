SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# Static binaries everywhere, so that tests, bin/ and images share one build cache.
export CGO_ENABLED := 0

# Property tests repeat from run to run. Set another seed to look further.
export RAPID_SEED ?= 1

# No result comes from Go's cache, which cannot see the programs that tests build, and hides a flaky test.
go_test := go test -vet=off -count 1

# The root module, and those that keep their dependencies out of it.
MODULES := . examples/agents test/bench/peers hack/etcd hack/node/netpol

# The packages that do not import Kubernetes, and so are quick under the race detector.
RACE_PACKAGES ?= ./client/... ./toolkit/... ./internal/envelope/... ./internal/host/... ./internal/pki ./internal/relay/...

.PHONY: help
help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## /{printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: plugin ## Build every binary into bin/
	go build -ldflags='-s -w' -o bin/ ./cmd/...

# kubectl finds a plugin, and its completion, by the name of the file.
.PHONY: plugin
plugin:
	@go build -ldflags='-s -w' -o bin/ ./cmd/kubectl-flint
	@for name in kubectl-{approve,deny} kubectl_complete-{flint,approve,deny}; do ln -sf kubectl-flint bin/$$name; done

.PHONY: test
test: ## Run the unit tests, and the integration tests on a real API server
	assets=$$(hack/tools assets); KUBEBUILDER_ASSETS=$$assets $(go_test) -timeout 20m ./...

# The oldest minor release is the one in the chart's kubeVersion.
.PHONY: test-oldest
test-oldest: ## Run the integration tests on the oldest Kubernetes that the chart allows
	assets=$$(KUBEBUILDER_ASSETS= KUBERNETES_VERSION=1.32.3 hack/tools assets); \
	KUBEBUILDER_ASSETS=$$assets $(go_test) -timeout 20m ./test/integration

.PHONY: test-race
test-race: ## Run the data path's tests under the race detector
	CGO_ENABLED=1 $(go_test) -race $(RACE_PACKAGES)

# The integration tests run the manager in their own process, and so cover its controllers.
.PHONY: test-race-operator
test-race-operator: ## Run the gateway, the proxy and the controllers under the race detector
	assets=$$(hack/tools assets); KUBEBUILDER_ASSETS=$$assets CGO_ENABLED=1 $(go_test) -race -timeout 30m \
		./internal/gateway/... ./internal/egress/... ./internal/daemon/... ./internal/controller/... ./test/integration

# The benchmarks to run. Those in NODE_BENCH need the real node, and so Linux and root.
NODE_BENCH := pods relay gateway egress
BENCH ?= approvals plugin client toolkit generator pods/scale $(NODE_BENCH)
bench_test = $(go_test) -p 1 -v -timeout 30m -tags $(1) $(addprefix ./test/bench/,$(2))

.PHONY: bench
bench: ## Run the benchmarks, or only some: BENCH='approvals client'
	$(if $(filter-out $(NODE_BENCH),$(BENCH)),$(call bench_test,bench,$(filter-out $(NODE_BENCH),$(BENCH))))
	$(if $(filter $(NODE_BENCH),$(BENCH)),$(MAKE) e2e-prepare cluster-up && hack/cluster run $(call bench_test,'bench e2e',$(filter $(NODE_BENCH),$(BENCH))))

.PHONY: manifests
manifests:
	$$(hack/tools controller-gen) object crd paths=./api/... output:crd:dir=config/crd
	cp config/crd/flint-operator.dev_*.yaml charts/flint-operator/files/crds/

.PHONY: generate
generate: manifests ## Write the generated files
	go generate ./...

# The linter's cache holds absolute paths, so checkouts cannot share one.
.PHONY: lint
lint: check-generated ## Run the linters, and check that generated files are current
	export GOLANGCI_LINT_CACHE=$(CURDIR)/bin/.lint-cache GOFLAGS="$$(go env GOFLAGS) $(SDK_GCFLAGS)"; \
	lint=$$(hack/tools golangci-lint); for module in $(MODULES); do (cd $$module && $$lint run --config $(CURDIR)/.golangci.yml ./...); done

.PHONY: vet
vet: ## Run go vet on all code, whatever its build tags
	go vet -tags bench,browser,e2e,chaos ./...

# Not part of CI: it needs the network, and its answer changes from day to day.
.PHONY: vulncheck
vulncheck: ## Look for known vulnerabilities in what is shipped; VULNDB names another database
	$$(hack/tools govulncheck) $(if $(VULNDB),-db $(VULNDB)) ./cmd/... ./client/... ./toolkit/...

.PHONY: check-generated
check-generated:
	@hack/check-generated

include hack/make/*.mk
