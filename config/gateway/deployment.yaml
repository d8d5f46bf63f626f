apiVersion: apps/v1
kind: Deployment
metadata:
  name: flint-gateway
  namespace: flint-system
  labels:
    app.kubernetes.io/name: flint-operator
    app.kubernetes.io/component: gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: flint-operator
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flint-operator
        app.kubernetes.io/component: gateway
    spec:
      serviceAccountName: flint-gateway
      # A daemon's Tool may run for five minutes. The gateway exits as soon as its calls have ended.
      terminationGracePeriodSeconds: 330
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: flint-operator
              app.kubernetes.io/component: gateway
      containers:
        - name: gateway
          image: flint-operator:dev
          command: [/gateway]
          args:
            - --metrics-bind-address=:9090
            - --health-probe-bind-address=:8081
          env:
            # Its live heap is small beside the bodies that pass through it.
            - {name: GOGC, value: "400"}
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 9090}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: flint-gateway
  namespace: flint-system
  labels:
    app.kubernetes.io/name: flint-operator
    app.kubernetes.io/component: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: flint-operator
      app.kubernetes.io/component: gateway
