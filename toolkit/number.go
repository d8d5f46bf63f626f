package toolkit

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var errTooManyDigits = fmt.Errorf("it has more than %d digits when written out", MaxDigits)

// Decimal is an exact decimal number. Equal numbers are ==, and the zero value is 0.
type Decimal struct {
	// text has no exponent and no needless zeros, and is empty for 0.
	text string
}

// ParseDecimal reads a number in any JSON syntax.
func ParseDecimal(s string) (Decimal, error) {
	if !jsonNumber.MatchString(s) {
		return Decimal{}, fmt.Errorf("%.40q is not a number such as -12.5", s)
	}
	return decimalOf(s)
}

// NewDecimal returns unscaled / 10^scale: NewDecimal(1999, 2) is 19.99.
func NewDecimal(unscaled int64, scale uint8) Decimal {
	return descale(big.NewInt(unscaled), int(scale))
}

// DecimalFromRat returns r, unless it has no finite decimal form, as 1/3 has none.
func DecimalFromRat(r *big.Rat) (Decimal, error) {
	places, exact := r.FloatPrec()
	if !exact {
		return Decimal{}, fmt.Errorf("%.40s has no exact decimal form; round it first", r.String())
	}
	return descale(new(big.Int).Quo(new(big.Int).Mul(r.Num(), pow10(places)), r.Denom()), places), nil
}

// Rat returns the number, for arithmetic.
func (d Decimal) Rat() *big.Rat {
	unscaled, scale := d.scaled()
	return new(big.Rat).SetFrac(unscaled, pow10(scale))
}

// Float64 returns the number if a float64 holds it exactly, as it does not hold 0.1.
func (d Decimal) Float64() (float64, error) {
	f, exact := d.Rat().Float64()
	if !exact {
		return 0, fmt.Errorf("a float64 cannot hold %.40s exactly; round with Rat().Float64()", d)
	}
	return f, nil
}

// Int returns the number if it is whole.
func (d Decimal) Int() (Int, error) {
	if strings.Contains(d.text, ".") {
		return Int{}, fmt.Errorf("%.40s is not a whole number", d)
	}
	return Int{d}, nil
}

// Cmp returns -1, 0 or +1 as d is less than, equal to or greater than other.
func (d Decimal) Cmp(other Decimal) int { return d.Rat().Cmp(other.Rat()) }

func (d Decimal) String() string { return cmp.Or(d.text, "0") }

// MarshalJSON writes the number exactly.
func (d Decimal) MarshalJSON() ([]byte, error) { return Marshal(d) }

// UnmarshalJSON reads a JSON number exactly.
func (d *Decimal) UnmarshalJSON(data []byte) error { return Unmarshal(data, d) }

// Int is an integer of any size. Equal numbers are ==, and the zero value is 0.
type Int struct{ d Decimal }

// NewInt returns n.
func NewInt(n int64) Int {
	if n == 0 {
		return Int{}
	}
	return Int{Decimal{strconv.FormatInt(n, 10)}}
}

// IntFromBig returns n.
func IntFromBig(n *big.Int) Int { return Int{descale(n, 0)} }

// ParseInt reads a whole number in any JSON syntax.
func ParseInt(s string) (Int, error) {
	d, err := ParseDecimal(s)
	if err != nil {
		return Int{}, err
	}
	return d.Int()
}

// Big returns the number, for arithmetic.
func (i Int) Big() *big.Int {
	n, _ := i.d.scaled()
	return n
}

// Int64 returns the number if it fits.
func (i Int) Int64() (int64, error) {
	n, err := strconv.ParseInt(i.String(), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40s does not fit in int64", i)
	}
	return n, nil
}

// Decimal returns the same number.
func (i Int) Decimal() Decimal { return i.d }

// Cmp returns -1, 0 or +1 as i is less than, equal to or greater than other.
func (i Int) Cmp(other Int) int { return i.Big().Cmp(other.Big()) }

func (i Int) String() string { return i.d.String() }

// MarshalJSON writes the number exactly.
func (i Int) MarshalJSON() ([]byte, error) { return Marshal(i) }

// UnmarshalJSON reads a whole JSON number exactly.
func (i *Int) UnmarshalJSON(data []byte) error { return Unmarshal(data, i) }

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)

// decimalOf reads a valid JSON number. It measures the result before it builds
// it, so a huge exponent costs nothing.
func decimalOf(s string) (Decimal, error) {
	mantissa, exponent, hasExponent := strings.Cut(s, "e")
	if !hasExponent {
		mantissa, exponent, hasExponent = strings.Cut(s, "E")
	}
	unsigned, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if !hasExponent && len(s) <= MaxDigits && unsigned != "0" && !strings.HasSuffix(fraction, "0") {
		return Decimal{s}, nil
	}
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return Decimal{}, nil
	}
	point := int64(len(padded) - len(fraction))
	if hasExponent {
		shift, err := strconv.ParseInt(exponent, 10, 32)
		if errors.Is(err, strconv.ErrRange) {
			return Decimal{}, errTooManyDigits
		}
		point += shift
	}
	if max(point, 1)+max(int64(len(digits))-point, 0) > MaxDigits {
		return Decimal{}, errTooManyDigits
	}
	return placePoint(negative, digits, int(point)), nil
}

// placePoint returns 0.digits * 10^point. The digits neither start nor end with 0.
func placePoint(negative bool, digits string, point int) Decimal {
	sign := ""
	if negative {
		sign = "-"
	}
	switch {
	case point <= 0:
		return Decimal{sign + "0." + strings.Repeat("0", -point) + digits}
	case point >= len(digits):
		return Decimal{sign + digits + strings.Repeat("0", point-len(digits))}
	}
	return Decimal{sign + digits[:point] + "." + digits[point:]}
}

// descale returns unscaled / 10^scale.
func descale(unscaled *big.Int, scale int) Decimal {
	if unscaled.Sign() == 0 {
		return Decimal{}
	}
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	return placePoint(negative, strings.TrimRight(digits, "0"), len(digits)-scale)
}

// scaled is the inverse of descale, with the smallest scale.
func (d Decimal) scaled() (unscaled *big.Int, scale int) {
	whole, fraction, _ := strings.Cut(d.String(), ".")
	return bigOf(whole + fraction), len(fraction)
}

// bigOf reads digits with an optional sign. The empty string is 0.
func bigOf(digits string) *big.Int {
	if n, err := strconv.ParseInt(cmp.Or(digits, "0"), 10, 64); err == nil {
		return big.NewInt(n)
	}
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

func pow10(n int) *big.Int {
	return bigOf("1" + strings.Repeat("0", n))
}
