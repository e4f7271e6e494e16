package tags

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func TestQuantity(t *testing.T) {
	for text, milli := range map[string]int64{"0": 0, "4": 4000, "+.5": 500, "3920m": 3920, "1.5Ki": 1536_000, "12e3": 12e6, "1Pi": 1000 << 50} {
		if got, err := Quantity(text); err != nil || got.MilliValue() != milli {
			t.Errorf("%q: got %v (%v), want %dm", text, &got, err, milli)
		}
	}
	for _, text := range []string{"", "Gi", ".", "-1", "16GB", "2Pi", "1e99", "1e999999999", "1e-999999999"} {
		if _, err := Quantity(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzAQuantityCanBeCountedAndStored(f *testing.F) {
	for _, seed := range []string{"16Gi", "500m", "1.5e3", "1e-99", "8Ei"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := Quantity(text)
		if err != nil {
			return
		}
		stored, err := resource.ParseQuantity(amount.String())
		if milli := amount.MilliValue(); err != nil || !stored.Equal(amount) || milli < 0 || milli/1000 > amount.Value() {
			t.Errorf("%q is %dm, and is stored as %v (%v)", text, milli, &stored, err)
		}
	})
}
