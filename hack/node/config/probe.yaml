# A dry run of this passes only once the API server reaches the manager's webhook.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalPolicy
metadata:
  generateName: probe-
spec: {}
