.PHONY: test-flintd
test-flintd: ## Run the contract suite against the flintd in FLINTD_URL and FLINTD_TOKEN
	@[[ -n $${FLINTD_URL:-} && -n $${FLINTD_TOKEN:-} ]] || { \
		echo 'Name a running flintd on this machine that no operator manages, as in:'; \
		echo '  FLINTD_URL=http://127.0.0.1:3546 FLINTD_TOKEN=$$(cat ~/.flintd/token) make test-flintd'; exit 1; } >&2
	go test -count=1 -v ./test/flintdsim/contract -flintd
