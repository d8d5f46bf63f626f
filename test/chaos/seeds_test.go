//go:build chaos

package chaos

import (
	"flag"
	"fmt"
	"testing"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to run, counting up from the first")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestSeed(t *testing.T) {
	for i := range *seeds {
		t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) { Run(t, *firstSeed+i) })
	}
}
