package scaleup

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// Expander is a way to choose among groups that could all take the pods.
type Expander string

// The expanders. Price prefers the lowest cost for each pod served.
const (
	LeastWaste Expander = "least-waste"
	Priority   Expander = "priority"
	MostPods   Expander = "most-pods"
	LeastNodes Expander = "least-nodes"
	Random     Expander = "random"
	Price      Expander = "price"
)

var expanders = []Expander{LeastWaste, Priority, MostPods, LeastNodes, Random, Price}

// ParseExpanders reads a comma-separated chain, in which each breaks the ties of the one before.
func ParseExpanders(text string) ([]Expander, error) {
	var chain []Expander
	for name := range strings.SplitSeq(text, ",") {
		e := Expander(strings.TrimSpace(name))
		if !slices.Contains(expanders, e) {
			return nil, fmt.Errorf("unknown expander %q: choose from %v", e, expanders)
		}
		if slices.Contains(chain, e) {
			return nil, fmt.Errorf("expander %q is listed twice", e)
		}
		chain = append(chain, e)
	}
	return chain, nil
}

// expansion is what one group would do with the pods that it fits.
type expansion struct {
	*plannedGroup
	estimate
	// scores has one for each expander of the chain. Lower is better, and NaN is no opinion.
	scores []float64
}

func (e Expander) score(o expansion, options Options) float64 {
	switch e {
	case LeastWaste:
		each := o.Template.Node.Capacity
		return wasted(o.requested.MilliCPU, each.MilliCPU, o.nodes) + wasted(o.requested.Memory, each.Memory, o.nodes)
	case Priority:
		if priority, ok := options.Priorities.of(o.ID); ok {
			return -float64(priority)
		}
		return math.Inf(1)
	case MostPods:
		return -float64(o.requested.Pods)
	case LeastNodes:
		return float64(o.nodes)
	case Random:
		return float64(xxhash.Sum64String(strconv.FormatUint(options.Seed, 10) + "/" + o.ID))
	case Price:
		return o.Price.In(view.Money) * float64(o.nodes) / float64(o.requested.Pods)
	}
	return math.NaN()
}

func wasted(requested, each int64, nodes int) float64 {
	if each == 0 {
		return 0
	}
	return 1 - float64(requested)/(float64(each)*float64(nodes))
}

// rank orders expansions, best first, by letting the chain choose again and again. A
// sort would not do: one without a price ties with others that do not tie with each other.
func rank(expansions []expansion, options Options) []*plannedGroup {
	for i := range expansions {
		for _, e := range options.Expanders {
			expansions[i].scores = append(expansions[i].scores, e.score(expansions[i], options))
		}
	}
	slices.SortFunc(expansions, func(a, b expansion) int { return cmp.Or(cmp.Compare(a.nodes, b.nodes), cmp.Compare(a.ID, b.ID)) })
	var responsive, unresponsive []*expansion
	for i := range expansions {
		if expansions[i].Unresponsive {
			unresponsive = append(unresponsive, &expansions[i])
		} else {
			responsive = append(responsive, &expansions[i])
		}
	}
	var ranking []*plannedGroup
	for _, left := range [][]*expansion{responsive, unresponsive} {
		for len(left) > 0 {
			winner := choose(slices.Clone(left))
			ranking = append(ranking, winner.plannedGroup)
			left = slices.DeleteFunc(left, func(o *expansion) bool { return o == winner })
		}
	}
	return ranking
}

// choose returns the first of the expansions that survive the whole chain.
func choose(expansions []*expansion) *expansion {
	for step := range expansions[0].scores {
		best := math.Inf(1)
		for _, o := range expansions {
			if o.scores[step] < best {
				best = o.scores[step]
			}
		}
		expansions = slices.DeleteFunc(expansions, func(o *expansion) bool { return o.scores[step] > best })
	}
	return expansions[0]
}
