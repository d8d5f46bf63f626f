# A decision, as "kubectl flint export --approve" writes it. Whoever applies it casts the vote.
apiVersion: flint-operator.dev/v1alpha1
kind: ApprovalRequest
metadata:
  name: fetch-weather-d87c8575585da3cab2423ce8e688df40
spec:
  decision: Approved
  note: the host is ours
  subject:
    daemon: main
    library: user
    tool: fetch_weather
    manifest:
      hosts: [api.example.com]
    bodyDigest: 615b4dc6d86809c09c1ea78d3e5a8b4b8c43e985c2153fa66a2e803bb01e19f7
    code: |

      const res = await ctx.fetch("https://api.example.com/weather")
      return res.body
