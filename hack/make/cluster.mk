# Extra flags for the end-to-end tests, such as E2E_FLAGS='-run Gateway'.
E2E_FLAGS ?=

# The tests mostly wait for pods, so more of them run at once than there are cores. Packages run
# one after another, since some tests need the node to themselves.
e2e_test = go test -tags e2e -count 1 -p 1 -parallel 6 -timeout 30m $(1) $(E2E_FLAGS)

.PHONY: cluster-up cluster-down e2e e2e-install e2e-operator e2e-prepare

cluster-up: ## Start one real node and install the operator on it (Linux, root)
	hack/cluster up
	hack/cluster deploy
	@echo 'Ready. Try: hack/cluster run kubectl get pods --namespace flint-system'

cluster-down: ## Remove that node and all that it holds
	hack/cluster down

# Downloads come first, because the node has no route out.
e2e-prepare:
	hack/cluster fetch

# The two suites have a node each, so they wait for their pods at the same time.
e2e: e2e-prepare $(if $(E2E_KUBECONFIG),,cluster-up) ## Run the end-to-end tests on that node, or on the cluster in E2E_KUBECONFIG
	$(MAKE) --jobs 2 --keep-going --output-sync --no-print-directory --old-file e2e-prepare \
		e2e-operator $(if $(E2E_KUBECONFIG),,e2e-install)

e2e-operator: e2e-prepare ## Only the tests of the operator as it is installed now
	$(if $(E2E_KUBECONFIG),E2E_KUBECONFIG=$(abspath $(E2E_KUBECONFIG)),hack/cluster run) $(call e2e_test,./test/e2e ./test/e2e/harness)

e2e-install: e2e-prepare ## Only the tests that install, upgrade and uninstall, on a second node
	hack/cluster scratch $(call e2e_test,./test/e2e/install)
