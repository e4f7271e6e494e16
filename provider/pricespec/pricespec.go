// Package pricespec reads and checks hourly prices, wherever they are written.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package pricespec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// The bounds leave room for any machine in any currency, and keep sums and ratios of prices precise.
const least, most = 0.000001, 1_000_000

// ErrBad is wrapped by every error of this package.
var ErrBad = errors.New("not an hourly price")

// Parse reads a plain decimal number.
func Parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	amount, err := strconv.ParseFloat(text, 64)
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Sc, r) }):
		return 0, fmt.Errorf("%w: leave out the currency, as in 0.096", ErrBad)
	case strings.Contains(text, ","):
		return 0, fmt.Errorf("%w: write a decimal point and no comma, as in 0.096", ErrBad)
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%w: want a plain number, such as 0.096", ErrBad)
	}
	if err := Check(amount); err != nil {
		return 0, err
	}
	return amount, nil
}

// Check refuses an amount that no node can cost.
func Check(amount float64) error {
	switch {
	case amount >= least && amount <= most:
		return nil
	case amount == 0:
		return fmt.Errorf("%w: for a node that is paid for already, give a small amount, such as 0.001", ErrBad)
	}
	return fmt.Errorf("%w: want a number from %.6f to %d", ErrBad, least, most)
}
