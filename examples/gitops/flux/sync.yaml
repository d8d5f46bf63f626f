apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: approvals
  namespace: agents
spec:
  url: https://github.com/example/agent-approvals
  ref:
    branch: main
  interval: 1m
---
# Do not add postBuild: its substitution would rewrite ${...} in a tool's JavaScript,
# and the code would no longer match its digest.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: approvals
  namespace: agents
spec:
  sourceRef:
    kind: GitRepository
    name: approvals
  path: ./approvals
  serviceAccountName: flux-approvals
  interval: 5m
  # Deleting a file takes back its grant.
  prune: true
  # The sync is ready once each decision has reached its daemon.
  wait: true
  timeout: 5m
