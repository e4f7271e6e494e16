package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/provider/pricespec"
)

var (
	wholeNumber = regexp.MustCompile(`^\+?(\d+)(\.0*)?$`)
	wholeDays   = regexp.MustCompile(`^(\d{1,5}) *(?:d|days?)$`)
	percentage  = regexp.MustCompile(`^(\d{1,2})(?:\.(\d{1,2})0*)? *(%?)$`)
)

var wordsForTrue, wordsForFalse = []string{"true", "yes", "on"}, []string{"false", "no", "off"}

func (v value) boolean() bool {
	word := strings.ToLower(v.text())
	if !slices.Contains(wordsForTrue, word) && !slices.Contains(wordsForFalse, word) {
		v.failf("expected true or false, found %q", v.text())
	}
	return slices.Contains(wordsForTrue, word)
}

func (v value) whole(limit int) int {
	if digits := wholeNumber.FindStringSubmatch(v.text()); digits != nil {
		if n, err := strconv.Atoi(digits[1]); err == nil && n <= limit {
			return n
		}
	}
	v.failf("expected a whole number from 0 to %d, found %q", limit, v.text())
	return 0
}

// fraction reads 0.6 or 60%.
func (v value) fraction() float64 {
	number, percent := strings.CutSuffix(v.text(), "%")
	if percent {
		number = strings.TrimSpace(number) + "e-2" // Dividing would round twice.
	}
	f, err := strconv.ParseFloat(number, 64)
	if inRange := f >= 0 && f <= 1; err != nil || !inRange {
		v.failf("expected a share from 0 to 1, such as 0.6 or 60%%, found %q", v.text())
	}
	return f
}

func (v value) price() float64 {
	amount, err := pricespec.Parse(v.text())
	if err != nil {
		v.failf("%q is %v", v.text(), err)
	}
	return amount
}

// basisPoints reads 20 or 20% as 2000.
func (v value) basisPoints() int {
	parts := percentage.FindStringSubmatch(v.text())
	if parts == nil {
		v.failf("expected a percentage from 0 to below 100, with at most two decimals, found %q", v.text())
		return 0
	}
	points, _ := strconv.Atoi(parts[1] + (parts[2] + "00")[:2])
	if points > 0 && points < 100 && parts[3] == "" {
		v.failf("%[1]s is ambiguous: write %[2]d%% or %[1]s%%", v.text(), points)
	}
	return points
}

func (v value) duration() time.Duration {
	text := v.text()
	d, err := time.ParseDuration(text)
	_, notNumber := strconv.ParseFloat(text, 64)
	days := wholeDays.FindStringSubmatch(text)
	switch {
	case days != nil:
		n, _ := strconv.Atoi(days[1])
		v.failf("%s is in days, and the largest unit is hours: write %dh", text, 24*n)
	case d < 0:
		v.failf("%s is negative", text)
	case err != nil && notNumber == nil:
		v.failf("%[1]s has no unit: write %[1]ss, %[1]sm or %[1]sh", text)
	case err != nil:
		v.failf("expected a duration in s, m or h, such as 90s or 1h30m, found %q", text)
	}
	return d
}

// oneOf returns the choice that v names in any case, or "" if v is blank.
func oneOf[T ~string](v value, choices ...T) T {
	text := v.text()
	if i := slices.IndexFunc(choices, func(choice T) bool { return strings.EqualFold(string(choice), text) }); i >= 0 {
		return choices[i]
	}
	if text != "" {
		v.failf("expected one of %v, found %q", choices, text)
	}
	return ""
}
