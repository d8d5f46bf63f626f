# Every version of this tool is denied, whoever approves it.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalPolicy
metadata:
  name: block-a-tool
spec:
  rules:
    - name: no-mass-mail
      match: subject.tool == "send_mass_mail"
      action: Deny
