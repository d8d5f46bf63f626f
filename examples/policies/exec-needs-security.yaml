# A tool that runs shell commands needs two people from security, for 30 days at a time.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalPolicy
metadata:
  name: exec-needs-security
spec:
  rules:
    - name: exec
      match: subject.manifest.exec
      action: Require
      approvals: 2
      groups: [security]
      maxDuration: 720h
