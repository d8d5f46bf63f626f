apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - check.yaml
  - rbac.yaml
  - proxy.yaml
