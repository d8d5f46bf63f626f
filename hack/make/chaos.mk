SEED ?= 1
SEEDS ?= 1
FUZZTIME ?= 5m
# A regular expression for the fuzz targets to run.
FUZZ ?= .

.PHONY: chaos
chaos: cluster-up ## Run SEEDS seeds of faults under load on the node, counting up from SEED
	hack/cluster run go test -tags chaos -count 1 -v -timeout 0 ./test/chaos -run TestSeed -seed $(SEED) -seeds $(SEEDS)

.PHONY: chaos-sabotage
chaos-sabotage: cluster-up ## Break each promise on the node on purpose, and see the chaos run's checker catch it
	hack/cluster run go test -tags chaos -count 1 -v ./test/chaos -run TestSabotage

# Go fuzzes one target at a time. A failure does not stop the others. Left to itself, it would spend
# up to a minute on shrinking each input that reaches new code.
.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME
	@targets=$$(grep -r --include '*_test.go' --exclude-dir '.?*' -oE '^func Fuzz\w*' . | sed -E 's|/[^/]*:func | |' | awk '$$2 ~ /$(FUZZ)/' | sort); \
	[[ $$targets ]] || { echo 'No fuzz target matches FUZZ=$(FUZZ).' >&2; exit 1; }; \
	failed=; \
	while read -r folder target; do \
		echo "$$target in $$folder, for $(FUZZTIME) ..."; \
		go test -C "$$folder" -vet=off -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x . </dev/null || failed+=" $$target"; \
	done <<<"$$targets"; \
	[[ -z $$failed ]] || { echo "Failed:$$failed" >&2; exit 1; }
