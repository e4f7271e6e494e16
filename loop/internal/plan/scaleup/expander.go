package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Expander is a way to choose among groups that could all take the pods.
type Expander string

// The expanders. In a ranking, Price prefers real prices to relative ones, and then the lowest for the requests served.
const (
	LeastWaste Expander = "least-waste"
	Priority   Expander = "priority"
	MostPods   Expander = "most-pods"
	LeastNodes Expander = "least-nodes"
	Random     Expander = "random"
	Price      Expander = "price"
	// GRPC leaves the choice to a server. See consult.go.
	GRPC Expander = "grpc"
)

var expanders = []Expander{LeastWaste, Priority, MostPods, LeastNodes, Random, Price, GRPC}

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
	// lastResort means that the estimate has only the pods that no group of a higher priority can take, though others fit too.
	lastResort bool
	// scores has those of each expander of the chain. Lower is better.
	scores []float64
}

func (e Expander) score(o expansion, options Options) float64 {
	switch e {
	case LeastWaste:
		each := o.Template.Node.Capacity
		return wasted(o.requested.MilliCPU, each.MilliCPU, o.nodes) + wasted(o.requested.Memory, each.Memory, o.nodes)
	case Priority:
		return o.priority
	case MostPods:
		return -float64(o.requested.Pods)
	case LeastNodes:
		return float64(o.nodes)
	case Random:
		return float64(xxhash.Sum64String(strconv.FormatUint(options.Seed, 10) + "/" + o.ID))
	case GRPC:
		return oneIf(o.ruling != chosen)
	default:
		return o.price() * float64(o.nodes) / float64(o.requested.WeightedSize()+o.requested.Pods)
	}
}

func wasted(requested, each int64, nodes int) float64 {
	if each == 0 {
		return 0
	}
	return 1 - float64(requested)/(float64(each)*float64(nodes))
}

func (p *planner) scores(o expansion, chain []Expander) []float64 {
	scores := []float64{oneIf(o.Unresponsive)}
	for _, e := range chain {
		if e == Price {
			scores = append(scores, oneIf(o.Price.Relative()))
		}
		scores = append(scores, e.score(o, p.options))
	}
	return scores
}

// rank orders the groups of some expansions, best first. Unresponsive ones come last.
func (p *planner) rank(expansions []expansion, byPrice bool) (ranking []*plannedGroup) {
	chain := p.options.Expanders
	priceMatters := func(o expansion) bool { return o.lastResort || !o.Price.Relative() }
	if byPrice {
		chain = p.options.priceChain()
	} else if p.options.leadsWithPriority() && slices.ContainsFunc(expansions, priceMatters) {
		// Ties would go to the fewest nodes, which are the largest. Other pods would fill those in place of a higher priority's.
		chain = append(slices.Clone(chain), Price)
	}
	expansions = slices.Clone(expansions)
	for i := range expansions {
		expansions[i].scores = p.scores(expansions[i], chain)
	}
	slices.SortFunc(expansions, func(a, b expansion) int {
		return cmp.Or(slices.Compare(a.scores, b.scores), cmp.Compare(a.nodes, b.nodes), cmp.Compare(a.ID, b.ID))
	})
	for _, o := range expansions {
		ranking = append(ranking, o.plannedGroup)
	}
	return ranking
}
