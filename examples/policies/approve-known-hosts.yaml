# A tool that asks for these hosts, and for nothing else, needs no vote.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalPolicy
metadata:
  name: approve-known-hosts
spec:
  rules:
    - name: known-hosts
      # all() is true of an empty list, so without onlyHosts this would approve a shell too.
      match: >-
        subject.manifest.onlyHosts &&
        subject.manifest.hosts.all(h, h in ["api.example.com", "docs.example.com"])
      action: Approve
