# Roles for the gateway's users. The installation binds none of them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: flint-caller
  labels:
    app.kubernetes.io/name: flint-operator
    app.kubernetes.io/component: gateway
rules:
  - apiGroups: [flint-operator.dev]
    resources: [toolbindings, flintdaemons]
    verbs: [call]
---
# Apart from flint-caller, because a stdio stream reaches every tool of a process,
# whatever the binding's "tools" says.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: flint-attacher
  labels:
    app.kubernetes.io/name: flint-operator
    app.kubernetes.io/component: gateway
rules:
  - apiGroups: [flint-operator.dev]
    resources: [toolbindings]
    verbs: [attach]
---
# Lets "kubectl flint stdio", "tools" and "call" reach the gateway from outside the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flint-gateway-tunnel
  namespace: flint-system
  labels:
    app.kubernetes.io/name: flint-operator
    app.kubernetes.io/component: gateway
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [flint-ca]
    verbs: [get]
