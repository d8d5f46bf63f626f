package toolkit_test

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flint-operator/flint-operator/toolkit"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	numberTexts = rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?`)
	decimals    = rapid.Map(numberTexts, func(s string) toolkit.Decimal { return must(toolkit.ParseDecimal(s)) })
	ints        = rapid.Map(rapid.StringMatching(`0|-?[1-9][0-9]{0,60}`), func(s string) toolkit.Int { return must(toolkit.ParseInt(s)) })
	canonical   = regexp.MustCompile(`^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$`)
)

func TestDecimalIsExactAndCanonical(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := numberTexts.Draw(t, "text")
		want, _ := new(big.Rat).SetString(text)
		d := must(toolkit.ParseDecimal(text))
		if d.Rat().Cmp(want) != 0 || !canonical.MatchString(d.String()) || must(toolkit.DecimalFromRat(want)) != d {
			t.Fatalf("%s became %s", text, d)
		}
		whole, err := d.Int()
		if (err == nil) != want.IsInt() {
			t.Fatalf("%s as an Int: %v", text, err)
		}
		if err != nil {
			return
		}
		small, err := whole.Int64()
		if toolkit.IntFromBig(want.Num()) != whole || (err == nil) != want.Num().IsInt64() || err == nil && toolkit.NewInt(small) != whole {
			t.Fatalf("%s became %s and %d, %v", text, whole, small, err)
		}
	})
}

func TestParseDecimalRefuses(t *testing.T) {
	for _, text := range []string{
		"", "+1", "01", "1.", ".5", "1e", "0x10", "1_000", " 1", "NaN", "1/2",
		"1e999999999", "1e-999999999", "1e99999999999999999999", "1e5000", strings.Repeat("9", toolkit.MaxDigits+1),
	} {
		if d, err := toolkit.ParseDecimal(text); err == nil {
			t.Errorf("%.30q became %.30s", text, d)
		}
	}
	for _, text := range []string{"0e99999999999999999999", "1e4999", "1." + strings.Repeat("0", 9999)} {
		if _, err := toolkit.ParseDecimal(text); err != nil {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}

func TestConversionsRefuseToRound(t *testing.T) {
	if d, err := toolkit.DecimalFromRat(big.NewRat(1, 3)); err == nil {
		t.Errorf("1/3 became %s", d)
	}
	if f, err := toolkit.NewDecimal(1, 1).Float64(); err == nil {
		t.Errorf("0.1 became %v", f)
	}
	if f, err := toolkit.NewDecimal(-125, 3).Float64(); f != -0.125 || err != nil {
		t.Errorf("-0.125 became %v, %v", f, err)
	}
	for _, text := range []string{"2026-01-01T00:00:00.0000000001Z", "+999999999999999-01-01T00:00:00Z"} {
		if got, err := must(toolkit.ParseInstant(text)).Time(); err == nil {
			t.Errorf("%s became %v", text, got)
		}
	}
	for _, text := range []string{"PT0.0000000001S", "PT9223372036.854775808S"} {
		if got, err := must(toolkit.ParseDuration(text)).Duration(); err == nil {
			t.Errorf("%s became %v", text, got)
		}
	}
}
