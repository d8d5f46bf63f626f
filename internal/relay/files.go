//go:build linux

package relay

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/flint-operator/flint-operator/internal/listing"
	"github.com/flint-operator/flint-operator/internal/pki"
	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

// Install copies the running program to path, for a container of another image to run.
func Install(path string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	// An init container runs again when its pod's sandbox is rebuilt.
	_ = os.Remove(path)
	installed, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
	if err != nil {
		return err
	}
	defer installed.Close()
	if _, err := io.Copy(installed, self); err != nil {
		return err
	}
	return installed.Close()
}

// ReadDeclarations reads the listing that a Flow tool must match.
func ReadDeclarations(path string) ([]listing.Declaration, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, wire.Faultf(wire.BadDeclarations, "%v", err)
	}
	declarations, err := listing.Declarations(data)
	if err != nil {
		return nil, wire.Faultf(wire.BadDeclarations, "%s: %v", path, err)
	}
	return declarations, nil
}

// FollowCertificates loads a mounted Secret, and again at each interval until ctx ends.
func FollowCertificates(ctx context.Context, dir string, interval time.Duration) (*pki.Identity, error) {
	identity := new(pki.Identity)
	load := func() (err error) {
		files := pki.Files{}
		for _, name := range []string{pki.BundleFile, pki.CertFile, pki.KeyFile} {
			if files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return identity.Load(files)
	}
	if err := load(); err != nil {
		return nil, fmt.Errorf("the certificates in %s: %w", dir, err)
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				// The kubelet may swap the files between two reads. The next round mends that.
				if err := load(); err != nil {
					slog.Warn("Keeping the previous certificates", "cause", err)
				}
			}
		}
	}()
	return identity, nil
}
