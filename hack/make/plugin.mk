lint: lint-gitops

.PHONY: lint-gitops
lint-gitops: ## Check the example workflows with actionlint
	$$(hack/tools actionlint) examples/gitops/github/*.yaml
