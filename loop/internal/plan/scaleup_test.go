package plan

import (
	"slices"
	"strings"
	"testing"
)

func TestThePartsThatPanicAreLeftOut(t *testing.T) {
	divide := func(divisors []int) (quotients []int) {
		for _, divisor := range divisors {
			quotients = append(quotients, 12/divisor)
		}
		return quotients
	}
	if got, err := skipPanicking([]int{1, 2}, divide); err != nil || !slices.Equal(got, []int{12, 6}) {
		t.Errorf("without a fault: got %v, %v", got, err)
	}
	got, err := skipPanicking([]int{1, 0, 3}, divide)
	if err == nil || !strings.Contains(err.Error(), "divide by zero") || !slices.Equal(got, []int{12, 4}) {
		t.Errorf("got %v, %v, want the other parts' result and the panic's cause", got, err)
	}
}
