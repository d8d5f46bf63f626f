package main

import (
	"encoding/pem"
	"errors"
	"os"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// writeRoots writes Mozilla's roots to a temporary file. The building machine's own file would
// not do: an authority that someone added there would be trusted by every installation.
func writeRoots() (string, error) {
	var roots []byte
	for root := range bundle.Roots() {
		// A file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	file, err := os.CreateTemp("", "roots")
	if err != nil {
		return "", err
	}
	_, err = file.Write(roots)
	return file.Name(), errors.Join(err, file.Close())
}
