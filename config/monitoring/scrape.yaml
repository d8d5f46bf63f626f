# Prometheus scrapes with the token of an account that can read metrics and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flint-metrics
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: flint-metrics-token
  annotations:
    kubernetes.io/service-account.name: flint-metrics
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: flint-metrics
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flint-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: flint-metrics, namespace: flint-system}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: flint-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: flint-operator
  podMetricsEndpoints:
    - port: metrics
      scheme: https
      # Keeps a metric's own label "namespace", which is the tool's and not the operator's.
      honorLabels: true
      authorization:
        credentials: {name: flint-metrics-token, key: token}
      tlsConfig:
        # No certificate names a pod's address.
        insecureSkipVerify: true
