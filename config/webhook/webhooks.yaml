# The manager fills in each caBundle. Deletes never come here, so they work while it is down.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: flint-operator
webhooks:
  - name: votes.flint-operator.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: flint-webhook, namespace: flint-system, path: /approvalrequests}
    rules:
      - apiGroups: [flint-operator.dev]
        apiVersions: [v1alpha1]
        resources: [approvalrequests]
        operations: [CREATE, UPDATE]
    matchConditions:
      # The manager casts no vote of its own, and it alone writes the vote of "flintd".
      - name: not-the-manager
        expression: request.userInfo.username != 'system:serviceaccount:flint-system:flint-manager'
      # Foreground deletion ends with an update that removes a finalizer.
      - name: not-a-deletion
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.spec != oldObject.spec
  - name: editors.flint-operator.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: flint-webhook, namespace: flint-system, path: /toolbindings}
    rules:
      - apiGroups: [flint-operator.dev]
        apiVersions: [v1alpha1]
        resources: [toolbindings]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: not-a-deletion
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp) || object.spec != oldObject.spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: flint-operator
webhooks:
  - name: policies.flint-operator.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: flint-webhook, namespace: flint-system, path: /approvalpolicies}
    rules:
      - apiGroups: [flint-operator.dev]
        apiVersions: [v1alpha1]
        resources: [approvalpolicies]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
---
apiVersion: v1
kind: Service
metadata:
  name: flint-webhook
  namespace: flint-system
  labels:
    app.kubernetes.io/component: manager
spec:
  selector:
    app.kubernetes.io/name: flint-operator
    app.kubernetes.io/component: manager
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
