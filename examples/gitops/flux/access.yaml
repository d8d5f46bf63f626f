# The identity under which Flux applies decisions in the namespace "agents".
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-approvals
  namespace: agents
---
# It does not get the verb "override", so nothing in Git can end a person's denial.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flux-approvals
  namespace: agents
rules:
  - apiGroups: [flint-operator.dev]
    resources: [approvalrequests]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [flint-operator.dev]
    resources: [flintdaemons, toolbindings]
    verbs: [approve]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: flux-approvals
  namespace: agents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: flux-approvals
subjects:
  - kind: ServiceAccount
    name: flux-approvals
    namespace: agents
---
# A service account's approval counts only where a policy trusts it. From here on,
# whoever can merge to the branch can approve in this namespace.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalPolicy
metadata:
  name: agents-from-git
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: agents
  trustedWriters:
    - system:serviceaccount:agents:flux-approvals
