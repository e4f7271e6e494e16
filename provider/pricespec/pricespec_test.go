package pricespec

import (
	"errors"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestPricesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]float64{"0.096": 0.096, ".5": 0.5, "9.6e-2": 0.096, "140000": 140000} {
		expect.Equal(t, text, expect.Must(Parse(text)), want)
	}
	expect.Equal(t, "a price between spaces", expect.Must(Parse(" 3\r\n")), 3.0)
}

func TestBadPricesAreNamed(t *testing.T) {
	const outOfRange = "want a number from 0.000001 to 1000000"
	for text, want := range map[string]string{
		"-1": outOfRange, "NaN": outOfRange, "Inf": outOfRange, "1e12": outOfRange, "1e999": outOfRange, "1e-9": outOfRange,
		"0": "a small amount", "$0.10": "currency", "0,10 €": "currency", "0,10": "decimal point",
		"0.10 USD": "plain number", "10%": "plain number", "": "plain number", ".nan": "plain number",
	} {
		if _, err := Parse(text); !errors.Is(err, ErrBad) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
