package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FlintDaemon puts one flintd under the cluster's approvals. Each of its tools
// that asks for something becomes an ApprovalRequest in this namespace. Deleting
// a FlintDaemon leaves the daemon's grants as they are.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=flint
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name may have at most 63 characters"
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FlintDaemon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says how to reach the daemon. Setting it needs the verb "approve" on
	// this FlintDaemon, and the right to read the Secrets that it names.
	Spec FlintDaemonSpec `json:"spec"`

	// Status says whether the daemon answers.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status FlintDaemonStatus `json:"status,omitzero"`
}

// FlintDaemonList is a list of daemons.
//
// +kubebuilder:object:root=true
type FlintDaemonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FlintDaemon `json:"items"`
}

// OutsideApprovals is what happens to a grant made on the daemon itself.
//
// +kubebuilder:validation:Enum=Revoke;Adopt
type OutsideApprovals string

// The two ways to treat an outside grant.
const (
	RevokeOutside OutsideApprovals = "Revoke"
	AdoptOutside  OutsideApprovals = "Adopt"
)

// FlintDaemonSpec says how to reach one flintd.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.podSelector)",message="set exactly one of url and podSelector"
// +kubebuilder:validation:XValidation:rule="!has(self.port) || has(self.podSelector)",message="port goes with podSelector; put the port in the url"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !self.url.startsWith('http://') || self.?insecure.orValue(false) || self.url.matches('^http://(localhost|127([.][0-9]{1,3}){3}|\\\\[::1\\\\])(:[0-9]+)?(/|$)')",message="plain http:// would show the token to the network; use https://, or set insecure: true"
type FlintDaemonSpec struct {
	// URL is where the daemon answers, with an optional path prefix. Plain
	// http:// is for loopback only, unless insecure is set.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && self.matches('^https?://[^/?#@]+(/[^?#]*)?$')",message="must look like https://flintd.example.com, with no user, query or fragment"
	URL string `json:"url,omitempty"`

	// PodSelector finds the daemon's pod in this namespace. It is reached by
	// port-forward, since flintd listens on loopback only.
	// +optional
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`

	// Port is the daemon's port in that pod. The default is 3546.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// TokenSecretRef is the Secret that holds the daemon's token. The default
	// key is "token". A new value takes effect without a restart.
	TokenSecretRef SecretKeyRef `json:"tokenSecretRef"`

	// CASecretRef is the Secret that holds the PEM certificates to trust in place
	// of the system's. The default key is "ca.crt".
	// +optional
	CASecretRef *SecretKeyRef `json:"caSecretRef,omitempty"`

	// Insecure allows plain http:// to a host other than loopback. It never turns
	// off the check of a certificate.
	// +optional
	Insecure bool `json:"insecure,omitempty"`

	// Interval is the time between polls, and so how long a grant made behind the
	// cluster's back can last.
	// +optional
	// +kubebuilder:default="1s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('50ms') && duration(self) <= duration('1h')",message="must be a duration from 50ms to 1h, such as 1s"
	Interval *metav1.Duration `json:"interval,omitempty"`

	// OutsideApprovals is what happens to a grant made on the daemon itself:
	// Revoke takes it back, and Adopt records it as a vote by "flintd". Grants
	// that are there at the first sync are adopted either way.
	// +optional
	// +kubebuilder:default=Revoke
	OutsideApprovals OutsideApprovals `json:"outsideApprovals,omitempty"`

	// Suspend stops all traffic to the daemon, revocations included.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// NotificationSecretRef is the Secret that says where to announce this
	// daemon's requests, in place of the namespace's "flint-notifications".
	// +optional
	NotificationSecretRef *LocalRef `json:"notificationSecretRef,omitempty"`
}

// LocalRef names an object in the same namespace.
type LocalRef struct {
	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// SecretKeyRef names one key of a Secret in the same namespace.
type SecretKeyRef struct {
	LocalRef `json:",inline"`

	// Key is the key within the Secret.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// FlintDaemonStatus says whether the daemon answers.
type FlintDaemonStatus struct {
	// FirstSync records which grants were there when the daemon was first reached.
	// +optional
	FirstSync *FirstSync `json:"firstSync,omitempty"`

	// Conditions are Ready (the last poll worked) and Mirrored (each of the
	// daemon's approvals can be shown as a request).
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// FirstSync bounds the grants that are adopted because they came before the cluster did.
type FirstSync struct {
	// Target is the URL or pod selector that was reached. Another one starts over.
	Target string `json:"target"`

	// LatestGrant is the time, by the daemon's clock, of the last grant it had then.
	// +optional
	LatestGrant *metav1.MicroTime `json:"latestGrant,omitempty"`

	// Done is true once each of those grants has been adopted or revoked.
	// +optional
	Done bool `json:"done,omitempty"`
}
