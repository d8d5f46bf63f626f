# shellcheck shell=bash
# The node's services. Each run_NAME becomes that service's process, in the node's state folder.

run_etcd() {
	exec etcd --data-dir /var/lib/etcd --unsafe-no-fsync --log-level warn \
		--listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
		--listen-peer-urls http://127.0.0.1:2380
}

run_containerd() { exec containerd --config config/containerd.toml; }

# OwnerReferencesPermissionEnforcement is on, as it is in OpenShift, so that the operator's RBAC is
# tested against the stricter rule. Node conditions are ignored here and in the controller manager:
# a busy machine must not have its only node drained.
run_apiserver() {
	exec kube-apiserver --etcd-servers http://127.0.0.1:2379 \
		--advertise-address 10.200.0.1 --service-cluster-ip-range 10.201.0.0/22 \
		--tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt --authorization-mode RBAC \
		--service-account-key-file service-accounts.key --service-account-signing-key-file service-accounts.key \
		--service-account-issuer https://kubernetes.default.svc \
		--kubelet-client-certificate tls.crt --kubelet-client-key tls.key --kubelet-certificate-authority ca.crt \
		--kubelet-preferred-address-types InternalIP \
		--enable-admission-plugins OwnerReferencesPermissionEnforcement --disable-admission-plugins TaintNodesByCondition
}

run_controller-manager() {
	exec kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
		--controllers '*,-node-lifecycle-controller' --root-ca-file ca.crt \
		--service-account-private-key-file service-accounts.key \
		--flex-volume-plugin-dir /var/lib/kubelet/volumeplugins --kube-api-qps 200 --kube-api-burst 300
}

run_scheduler() { exec kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0; }

run_kubelet() {
	exec kubelet --config config/kubelet.yaml --kubeconfig kubeconfig --node-ip 10.200.0.1 --housekeeping-interval 30s
}

# The size of the connection table and the OOM score are the host's to set.
run_proxy() {
	exec kube-proxy --kubeconfig kubeconfig --proxy-mode nftables --cluster-cidr 10.200.0.0/22 \
		--conntrack-max-per-core 0 --oom-score-adj 0
}

run_coredns() { exec coredns -conf config/Corefile; }

run_netpol() { exec netpol -kubeconfig kubeconfig -service-range 10.201.0.0/22; }
