package nodespec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	got, err := Parse([]string{"0:3:ns.a", " 1 : 1 : b:c\r", "0:3:ns.a"})
	if want := []Spec{{0, 3, "ns.a"}, {1, 1, "b:c"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
	for values, want := range map[string]string{
		"":                "want min:max:name",
		"1:2":             "want min:max:name",
		"-1:2:a":          "want min:max:name",
		"0:99999999999:a": "want min:max:name",
		"3:2:a":           "above the maximum",
		"0:1:a,0:2:a":     "two different sizes",
	} {
		if _, err := Parse(strings.Split(values, ",")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", values, err, want)
		}
	}
}

func FuzzWhatIsAcceptedCanBeWrittenBack(f *testing.F) {
	f.Add("0:3:a:b")
	f.Fuzz(func(t *testing.T, value string) {
		specs, err := Parse([]string{value})
		if err != nil {
			return
		}
		spec := specs[0]
		again, err := Parse([]string{fmt.Sprintf("%d:%d:%s", spec.Min, spec.Max, spec.Name)})
		if err != nil || again[0] != spec || spec.Min < 0 || spec.Min > spec.Max {
			t.Errorf("%q gave %v, and then %v (%v)", value, spec, again, err)
		}
	})
}
