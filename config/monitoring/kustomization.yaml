# Optional, and for clusters that run the Prometheus Operator. See docs/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flint-system

resources:
  - alerts.yaml
  - scrape.yaml

configMapGenerator:
  - name: flint-dashboard
    files: [flint-operator.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      # Grafana's sidecar loads the ConfigMaps that have this label.
      labels: {grafana_dashboard: "1"}

labels:
  - pairs:
      app.kubernetes.io/name: flint-operator
