apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: approvals
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://github.com/example/agent-approvals
    targetRevision: main
    path: approvals
  destination:
    server: https://kubernetes.default.svc
    namespace: agents
  syncPolicy:
    automated:
      # Deleting a file takes back its grant, the last file included.
      prune: true
      allowEmpty: true
      # Without this, a prune that had to wait for a denial to end would wait for the next commit too.
      selfHeal: true
    syncOptions:
      - ServerSideApply=true
---
# This trusts every Application that may write to the namespace, so limit those
# with an AppProject.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalPolicy
metadata:
  name: agents-from-git
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: agents
  trustedWriters:
    - system:serviceaccount:argocd:argocd-application-controller
