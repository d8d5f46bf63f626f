# A flintd behind its owner's TLS proxy. Make the Secret first:
#   kubectl create secret generic flintd --from-file=token=$HOME/.flintd/token
apiVersion: flint-operator.dev/v1alpha1
kind: FlintDaemon
metadata:
  name: main
spec:
  url: https://flintd.example.com
  tokenSecretRef: {name: flintd}
