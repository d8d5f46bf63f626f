apiVersion: v1
kind: Namespace
metadata:
  name: flint-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
