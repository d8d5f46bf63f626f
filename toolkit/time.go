package toolkit

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The calendar repeats every 400 years, so package time can work out the date
// within one cycle for a year of any size.
var (
	cycleYears   = big.NewInt(400)
	cycleSeconds = big.NewInt(146097 * 24 * 60 * 60)
)

const (
	nanoDigits  = 9
	afterYear   = "-01-02T15:04:05"
	maxUnixBits = 62
)

var (
	instantSyntax  = regexp.MustCompile(`^(\d{4}|[+-]\d{4,})(-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$`)
	durationSyntax = regexp.MustCompile(`^(-?)P(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(?:\.(\d+))?S)?)?$`)
)

// Instant is an exact point in time. Equal instants are ==, and the zero value
// is 1970-01-01T00:00:00Z.
type Instant struct {
	// Seconds is the time since 1970, without leap seconds.
	Seconds Decimal
}

// NewInstant returns the instant of t.
func NewInstant(t time.Time) Instant {
	nanos := new(big.Int).Mul(big.NewInt(t.Unix()), big.NewInt(int64(time.Second)))
	return Instant{descale(nanos.Add(nanos, big.NewInt(int64(t.Nanosecond()))), nanoDigits)}
}

// ParseInstant reads 2026-03-21T09:30:00.25Z, or the same with a +HH:MM offset.
// A year outside 0000 to 9999 has a sign.
func ParseInstant(s string) (Instant, error) {
	if len(s) > MaxDigits {
		return Instant{}, errTooManyDigits
	}
	m := instantSyntax.FindStringSubmatch(s)
	if m == nil {
		return Instant{}, fmt.Errorf("%.40q is not an Instant such as 2026-03-21T09:30:00Z", s)
	}
	cycles, year := new(big.Int).DivMod(bigOf(m[1]), cycleYears, new(big.Int))
	const base = 2000
	t, err := time.Parse(time.RFC3339, strconv.FormatInt(base+year.Int64(), 10)+m[2]+m[4])
	if err != nil {
		return Instant{}, fmt.Errorf("%.40q names a date or time of day that does not exist", s)
	}
	n := cycles.Sub(cycles, big.NewInt(base/400))
	n.Mul(n, cycleSeconds).Add(n, big.NewInt(t.Unix()))
	fraction := m[3]
	return Instant{descale(n.Mul(n, pow10(len(fraction))).Add(n, bigOf(fraction)), len(fraction))}, nil
}

// Time returns the instant in UTC, unless it is finer than a nanosecond or out of range.
func (i Instant) Time() (time.Time, error) {
	seconds, fraction := i.floor()
	if len(fraction) > nanoDigits || seconds.BitLen() > maxUnixBits {
		return time.Time{}, fmt.Errorf("%.60s does not fit in time.Time, which counts whole nanoseconds", i)
	}
	nanos := bigOf(fraction + strings.Repeat("0", nanoDigits-len(fraction)))
	return time.Unix(seconds.Int64(), nanos.Int64()).UTC(), nil
}

func (i Instant) String() string {
	seconds, fraction := i.floor()
	cycles, rest := seconds.DivMod(seconds, cycleSeconds, new(big.Int))
	t := time.Unix(rest.Int64(), 0).UTC()
	year := cycles.Mul(cycles, cycleYears).Add(cycles, big.NewInt(int64(t.Year())))
	digits, negative := strings.CutPrefix(year.String(), "-")
	sign := ""
	if negative {
		sign = "-"
	} else if len(digits) > 4 {
		sign = "+"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return sign + zeroPad(digits, 4) + t.Format(afterYear) + fraction + "Z"
}

// MarshalText writes the instant as String does.
func (i Instant) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads an instant as ParseInstant does.
func (i *Instant) UnmarshalText(text []byte) (err error) {
	*i, err = ParseInstant(string(text))
	return err
}

// floor splits the instant into a whole second and the digits of the time after it.
func (i Instant) floor() (seconds *big.Int, fraction string) {
	unscaled, scale := i.Seconds.scaled()
	if scale == 0 {
		return unscaled, ""
	}
	seconds, rest := unscaled.DivMod(unscaled, pow10(scale), new(big.Int))
	return seconds, zeroPad(rest.String(), scale)
}

func zeroPad(digits string, width int) string {
	return strings.Repeat("0", max(width-len(digits), 0)) + digits
}

// Duration is an exact length of time. Equal durations are ==.
type Duration struct {
	Seconds Decimal
}

// NewDuration returns d.
func NewDuration(d time.Duration) Duration {
	return Duration{NewDecimal(int64(d), nanoDigits)}
}

// ParseDuration reads PT90S, PT-0.25S or P1DT2H3M4S. A day is 24 hours. Months
// and years have no fixed length, and are refused.
func ParseDuration(s string) (Duration, error) {
	if len(s) > MaxDigits {
		return Duration{}, errTooManyDigits
	}
	m := durationSyntax.FindStringSubmatch(s)
	if m == nil || strings.HasSuffix(s, "P") || strings.HasSuffix(s, "T") {
		return Duration{}, fmt.Errorf("%.40q is not a Duration such as PT90S; use days, hours, minutes and seconds only", s)
	}
	fraction := m[6]
	n := bigOf(m[2])
	n.Mul(n, big.NewInt(24)).Add(n, bigOf(m[3]))
	n.Mul(n, big.NewInt(60)).Add(n, bigOf(m[4]))
	n.Mul(n, big.NewInt(60)).Mul(n, pow10(len(fraction))).Add(n, bigOf(m[5]+fraction))
	if m[1] == "-" {
		n.Neg(n)
	}
	return Duration{descale(n, len(fraction))}, nil
}

// Duration returns d, unless it is finer than a nanosecond or out of range.
func (d Duration) Duration() (time.Duration, error) {
	nanos, scale := d.Seconds.scaled()
	if scale > nanoDigits || !nanos.Mul(nanos, pow10(nanoDigits-scale)).IsInt64() {
		return 0, fmt.Errorf("%.60s does not fit in time.Duration, which counts whole nanoseconds up to 292 years", d)
	}
	return time.Duration(nanos.Int64()), nil
}

func (d Duration) String() string { return "PT" + d.Seconds.String() + "S" }

// MarshalText writes the duration as String does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a duration as ParseDuration does.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
