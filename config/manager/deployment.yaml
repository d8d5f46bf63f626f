apiVersion: apps/v1
kind: Deployment
metadata:
  name: flint-manager
  namespace: flint-system
  labels:
    app.kubernetes.io/component: manager
spec:
  # One leads; both answer the webhook.
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: flint-operator
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flint-operator
        app.kubernetes.io/component: manager
    spec:
      serviceAccountName: flint-manager
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: flint-operator
              app.kubernetes.io/component: manager
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: flint-operator:dev
          command: [/manager]
          args:
            - --relay-image=$(RELAY_IMAGE)
          env:
            # Tool pods copy the relay out of this image.
            - name: RELAY_IMAGE
              value: flint-operator:dev
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8443}
            - {name: health, containerPort: 8081}
            - {name: check, containerPort: 9751}
          startupProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          lifecycle:
            # Votes keep arriving until every API server has heard that this pod is leaving.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
