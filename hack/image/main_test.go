package main

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// build makes an image of one program that was written with this mode at this time.
func build(t *testing.T, mode os.FileMode, written time.Time, compress bool) v1.Image {
	t.Helper()
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	if err := os.WriteFile(program, []byte("code"), mode); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(program, written, written); err != nil {
		t.Fatal(err)
	}
	o := options{
		tag: "example.com/app:1", output: filepath.Join(dir, "image.tar"), arch: "amd64",
		roots: true, compress: compress, copies: []string{program + "=/app"},
	}
	if err := o.write(); err != nil {
		t.Fatal(err)
	}
	return must(tarball.ImageFromPath(o.output, nil))
}

func TestSameFilesGiveTheSameImage(t *testing.T) {
	first := must(build(t, 0o700, time.Now(), false).ConfigName())
	second := must(build(t, 0o755, time.Unix(1e9, 0), true).ConfigName())
	if first != second {
		t.Errorf("the images are %s and %s", first, second)
	}
}

func TestImageSuitsANonRootUser(t *testing.T) {
	image := build(t, 0o700, time.Now(), true)
	if user := must(image.ConfigFile()).Config.User; user != "65532:65532" {
		t.Errorf("the user is %q", user)
	}
	modes := map[string]int64{}
	files := tar.NewReader(mutate.Extract(image))
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		modes[header.Name] = header.Mode
		if header.Name != "app" && !x509.NewCertPool().AppendCertsFromPEM(must(io.ReadAll(files))) {
			t.Errorf("%s holds no certificate", header.Name)
		}
	}
	if diff := cmp.Diff(map[string]int64{"app": 0o755, "etc/ssl/certs/ca-certificates.crt": 0o644}, modes); diff != "" {
		t.Errorf("files and modes (-want +got):\n%s", diff)
	}
}
