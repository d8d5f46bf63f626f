# How the node's installation differs from config/default: the patches of a kustomization.

# The servers that tests start in place of the internet.
- target: {kind: Deployment, name: flint-egress}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --allow-ranges=198.51.100.0/24}
