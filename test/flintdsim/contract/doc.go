// Package contract tests what the operator relies on flintd to do.
//
// By default the suite runs against the stand-in. "make test-flintd" runs it
// against the daemon in FLINTD_URL and FLINTD_TOKEN instead, and skips the cases
// that need the stand-in's controls. That daemon must be on this machine, since
// its Tools fetch from the test, and no operator may manage it, since one would
// revoke the suite's grants. flintd cannot delete a Tool, so the suite denies
// and retires each one that it made. Their names start with "contract_".
package contract
