//go:build e2e

package e2e

import (
	"testing"

	"github.com/flint-operator/flint-operator/test/chaos"
)

func TestPromisesHoldUnderFaults(t *testing.T) { chaos.Run(t, 1) }
