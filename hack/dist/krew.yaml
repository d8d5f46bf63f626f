apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: flint
spec:
  version: VERSION
  homepage: https://github.com/flint-operator/flint-operator
  shortDescription: Review, approve and call the tools of AI agents
  description: |
    Shows what an agent's tool asks for and the code that asks, casts your vote
    on it, and calls the tools that the cluster hosts. The cluster must run
    flint-operator.
  platforms:
