package toolkit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flint-operator/flint-operator/toolkit"
)

func TestInstantAgreesWithPackageTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", 60*rapid.IntRange(-1439, 1439).Draw(t, "offset"))
		want := time.Unix(rapid.Int64Range(-62e9, 253e9).Draw(t, "seconds"), rapid.Int64Range(0, 999999999).Draw(t, "nanos"))
		got := must(toolkit.ParseInstant(want.In(zone).Format(time.RFC3339Nano)))
		if got != toolkit.NewInstant(want) || got.String() != want.UTC().Format(time.RFC3339Nano) || !must(got.Time()).Equal(want) {
			t.Fatalf("%v became %s", want, got)
		}
	})
}

func TestDurationAgreesWithPackageTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		exact := time.Duration(rapid.Int64().Draw(t, "nanos"))
		if got := must(toolkit.NewDuration(exact).Duration()); got != exact {
			t.Fatalf("%v became %v", exact, got)
		}
		n := rapid.SliceOfN(rapid.IntRange(-999, 999), 4, 4).Draw(t, "parts")
		text := fmt.Sprintf("P%dDT%dH%dM%dS", n[0], n[1], n[2], n[3])
		want := time.Duration(((n[0]*24+n[1])*60+n[2])*60+n[3]) * time.Second
		if got := must(toolkit.ParseDuration(text)); got != toolkit.NewDuration(want) {
			t.Fatalf("%s became %s", text, got)
		}
	})
}

func TestTimesOfAnySizeRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := decimals.Draw(t, "seconds")
		instant, duration := toolkit.Instant{Seconds: seconds}, toolkit.Duration{Seconds: seconds}
		if must(toolkit.ParseInstant(instant.String())) != instant || must(toolkit.ParseDuration(duration.String())) != duration {
			t.Fatalf("%s or %s changed", instant, duration)
		}
	})
}

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{"2026-03-21T09:30:00.25+05:30", "-0001-12-31T23:59:59.5Z", "+10000-02-29T00:00:00Z", "-P1DT2H-3M4.50S", "PT-0.5S"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > toolkit.MaxDigits/2 {
			t.Skip("the canonical form may pass the limit")
		}
		if instant, err := toolkit.ParseInstant(text); err == nil {
			if again := must(toolkit.ParseInstant(instant.String())); again != instant {
				t.Fatalf("%q became %s, then %s", text, instant, again)
			}
			exact, err := instant.Time()
			if want, _ := time.Parse(time.RFC3339, text); err == nil && !strings.ContainsAny(text[:1], "+-") && !exact.Equal(want) {
				t.Fatalf("%q became %v, want %v", text, exact, want)
			}
		}
		if duration, err := toolkit.ParseDuration(text); err == nil {
			if again := must(toolkit.ParseDuration(duration.String())); again != duration {
				t.Fatalf("%q became %s, then %s", text, duration, again)
			}
		}
	})
}
