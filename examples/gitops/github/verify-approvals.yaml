# Checks that each file shows what it grants. Make it a required check of the branch.
name: Verify approvals

on:
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install the plugin
        # Pin the release that your cluster runs.
        run: go install github.com/flint-operator/flint-operator/cmd/kubectl-flint@latest
      - name: Verify
        # --kustomize is for Flux, and for Argo CD with a kustomization.yaml.
        run: kubectl flint verify --kustomize approvals
