package egress

// These serve the test on an API server. It lies outside the package because its
// environment holds the manager, which imports the address rules.
var (
	GrantedVersion = grantedVersion
	PodOf          = podOf
)
