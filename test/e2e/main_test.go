//go:build e2e

// Package e2e tests the installed operator on a real node. Run it with "make e2e".
package e2e

import (
	"testing"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
