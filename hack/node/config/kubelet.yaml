apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
maxPods: 250
clusterDomain: cluster.local
clusterDNS: [10.201.0.10]
resolvConf: ""
tlsCertFile: /run/node/tls.crt
tlsPrivateKeyFile: /run/node/tls.key
authentication:
  x509:
    clientCAFile: /run/node/ca.crt
volumePluginDir: /var/lib/kubelet/volumeplugins
# How long a changed Secret takes to reach a pod's volume; the default is a minute.
syncFrequency: 15s
# An image that is collected cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 100Mi
  nodefs.available: 0%
  imagefs.available: 0%
