package scaleup

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

func TestExpanders(t *testing.T) {
	tests := []struct {
		chain, priorities string
		prices            [3]float64 // of small, medium and large
		want              counts
	}{
		{chain: "least-waste", want: counts{"medium": 2}},
		{chain: "least-nodes", want: counts{"large": 1}},
		{chain: "priority,most-pods,least-waste", priorities: "1: [small, large]", want: counts{"large": 1}},
		{chain: "priority, least-waste", priorities: "1: [small, large]", want: counts{"small": 1, "large": 1}},
		{chain: "priority", priorities: "-5: [ediu]", want: counts{"medium": 2}},
		{chain: "priority", priorities: "9: [medium]\n10: [large]", want: counts{"large": 1}},
		{chain: "priority,least-waste", priorities: "1: [other]", want: counts{"medium": 2}},
		{chain: "price", prices: [3]float64{9, 3, 7}, want: counts{"medium": 2}},
		{chain: "price", prices: [3]float64{9, 3, 5}, want: counts{"large": 1}},
		{chain: "price,least-waste", prices: [3]float64{9, 0, 5}, want: counts{"large": 1}},
	}
	for _, test := range tests {
		t.Run(test.chain, func(t *testing.T) {
			f := newFixture()
			for i, g := range []*view.Group{f.group("small", 3), f.group("medium", 6), f.group("large", 16)} {
				g.Price = view.RelativePrice(g.Template.Node.Capacity).WithHourly(test.prices[i], "provider")
				if g.ID == "small" {
					g.Max = 1
					g.Template.Node.Capacity.MilliCPU += 500
				}
			}
			var err error
			if f.options.Expanders, err = ParseExpanders(test.chain); err != nil {
				t.Fatal(err)
			}
			if f.options.Priorities, err = ParsePriorities(test.priorities); err != nil {
				t.Fatal(err)
			}
			f.want(replicas("web", 12, 1000))
			f.expect(t, test.want)
		})
	}
}

func TestRandomFollowsItsSeed(t *testing.T) {
	f := newFixture()
	f.zonal("p", 4, "abc")
	f.want(replicas("web", 1, 1000))
	chosen := map[string]bool{}
	for seed := range uint64(30) {
		f.options = Options{Expanders: []Expander{Random}, Seed: seed}
		first, second := f.plan().Purchases[0].Group.ID, f.plan().Purchases[0].Group.ID
		if first != second {
			t.Errorf("seed %d chose %s, then %s", seed, first, second)
		}
		chosen[first] = true
	}
	if len(chosen) != 3 {
		t.Errorf("only %v were ever chosen", chosen)
	}
}

func TestParseExpandersRefuses(t *testing.T) {
	for text, want := range map[string]string{"": "unknown", "cheapest": `"cheapest"`, "price,": "unknown", "random,random": "twice"} {
		if _, err := ParseExpanders(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}
