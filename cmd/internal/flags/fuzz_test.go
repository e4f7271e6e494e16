package flags

import (
	"slices"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/config"
)

func FuzzShare(f *testing.F) {
	for _, seed := range []string{"0.5", "65%", "100%", "1e-400", "NaN", "-0", "%", "0x1p-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, whole := range []float64{1, 100} {
			value, again := -1.0, -1.0
			first := &share{&value, whole}
			if first.Set(text) != nil {
				if value != -1 {
					t.Errorf("the refused %q set %v", text, value)
				}
				continue
			}
			if err := (&share{&again, whole}).Set(first.String()); err != nil || again != value || value < 0 || value > whole {
				t.Errorf("%q of %v is %v, which reads back as %v, %v", text, whole, value, again, err)
			}
		}
	})
}

func FuzzBounds(f *testing.F) {
	for _, seed := range []string{"0:320000", "8:8", "0:9223372036854775807", "9999999999:99999999999", "-1:2", "1:2:3", ":"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var plain, again bounds
		var gpus gpuBounds
		accepted := plain.Set(text) == nil
		if (gpus.Set("l4:"+text) == nil) != accepted || gpus["l4"] != config.Range(plain) {
			t.Errorf("%q is %v alone, and %v for a GPU", text, plain, gpus)
		}
		if err := again.Set(plain.String()); err != nil || again != plain || plain.Max<<30 < 0 {
			t.Errorf("%q is %v, which reads back as %v, %v", text, plain, again, err)
		}
	})
}

func FuzzBands(f *testing.F) {
	for _, seed := range []string{"10000:20, 1000:100,0:60", "1:2,1:3", "-2147483648:2147483647", "600", "5,1:6", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var one graceCap
		if one.Set(text) == nil && (len(one) != 1 || one[0].Priority != 0 || one[0].MaxGrace < 0) {
			t.Errorf("the grace %q is %v", text, one)
		}
		var many bands
		if many.Set(text) != nil || text == "" {
			return
		}
		if len(many) != strings.Count(text, ",")+1 {
			t.Errorf("%q is %v", text, many)
		}
		for i, band := range many {
			if band.MaxGrace < 0 || i > 0 && many[i-1].Priority >= band.Priority {
				t.Errorf("%q is %v", text, many)
			}
		}
	})
}

// FuzzParse gives any two flags any values. It leaves out klog's, which change the whole process.
func FuzzParse(f *testing.F) {
	var names []string
	for _, flag := range allFlags() {
		if !isKlogs(flag) {
			names = append(names, flag.Name)
		}
	}
	slices.Sort(names)
	for i := range names {
		f.Add(uint8(i), "-1", uint8(i+1), "")
	}
	f.Fuzz(func(t *testing.T, first uint8, firstValue string, second uint8, secondValue string) {
		args := []string{"--" + names[int(first)%len(names)] + "=" + firstValue, "--" + names[int(second)%len(names)] + "=" + secondValue}
		s, err := parse(t, args...)
		switch {
		case err != nil && !strings.Contains(err.Error(), "--"):
			t.Errorf("%q: the error names no flag: %v", args, err)
		case err == nil && len(s.Logging.Warnings) > len(args):
			t.Errorf("%q: got the warnings %q", args, s.Logging.Warnings)
		}
	})
}
