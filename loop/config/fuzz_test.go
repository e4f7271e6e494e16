package config

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func FuzzAFileReadsTheSameFromWindows(f *testing.F) {
	f.Add(example(f))
	f.Add("groups:\n- match: >-\n    a*\n  shard: 'b'\n")
	f.Add("{\"headroom\": [\n\t{\"name\": \"a\", \"count\": 1, \"pod\": {\"nvidia.com\\/gpu\": 1}}\n]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := Parse([]byte(text))
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") || len(text) > maxSize/3 {
			return
		}
		got, err := Parse([]byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")))
		if diff := cmp.Diff(want, got, compareLive); diff != "" {
			t.Errorf("%q: %v (-clean +Windows):\n%s", text, err, diff)
		}
	})
}
