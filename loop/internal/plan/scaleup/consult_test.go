package scaleup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// consulting is a fixture whose plans ask a gRPC expander.
type consulting struct {
	*fixture
	orders ledger.Orders
	// asked has each question's offers.
	asked []string
}

func newConsulting(chain string) *consulting {
	c := &consulting{fixture: newFixture(), orders: ledger.Orders{Groups: map[string]ledger.Order{}}}
	c.options.Expanders, c.options.Answers = expect.Must(ParseExpanders(chain)), map[Topic]Answer{}
	return c
}

func (c *consulting) plan() Decision {
	v := c.view()
	v.Shared = &ledger.State{Orders: &c.orders}
	components, _ := Split(v, c.demand, c.options)
	return Plan(v, components, c.options)
}

// run plans, asks and orders until a plan does neither. It returns all that was bought, and the last plan.
func (c *consulting) run(t *testing.T, server func([]Offer) Answer) (counts, Decision) {
	t.Helper()
	bought := counts{}
	for range 50 {
		d := c.plan()
		if len(d.Questions)+len(d.Purchases) == 0 {
			return bought, d
		}
		expect.Equal(t, "unserved on the way", len(d.Unserved), 0)
		for _, q := range d.Questions {
			var offers []string
			for _, o := range q.Offers {
				offers = append(offers, fmt.Sprintf("%s: %d for %d", o.Group.ID, o.Nodes, len(o.Pods)))
			}
			c.asked = append(c.asked, strings.Join(offers, ", "))
			c.options.Answers[q.Topic] = server(q.Offers)
		}
		for id, count := range c.order(d) {
			bought[id] += count
			c.orders.Groups[id] = ledger.Order{Ordered: int64(bought[id])}
		}
	}
	t.Fatalf("the plans did not come to rest; asked %q", c.asked)
	return nil, Decision{}
}

// preferring is a server that chooses the first of some groups that is offered.
func preferring(ids ...string) func([]Offer) Answer {
	return func(offers []Offer) Answer {
		for _, id := range ids {
			if slices.ContainsFunc(offers, func(o Offer) bool { return o.Group.ID == id }) {
				return Answer{Chosen: []string{id}}
			}
		}
		return Answer{}
	}
}

func answering(answer Answer) func([]Offer) Answer { return func([]Offer) Answer { return answer } }

func TestTheGRPCExpanderInAChain(t *testing.T) {
	const all = "large: 1 for 4, medium: 2 for 4, small: 2 for 4"
	for name, test := range map[string]struct {
		chain, priorities string
		server            func([]Offer) Answer
		want              counts
		asked             []string
	}{
		"alone": {chain: "grpc", server: preferring("medium"), want: counts{"medium": 2}, asked: []string{all}},
		"its choice runs out": {
			chain: "grpc", server: preferring("small", "large"), want: counts{"small": 2, "large": 1},
			asked: []string{all, "large: 1 for 2, medium: 1 for 2"},
		},
		"the next breaks its tie": {
			chain: "grpc,least-nodes", server: answering(Answer{Chosen: []string{"medium", "large"}}), want: counts{"large": 1}, asked: []string{all},
		},
		"it fails": {chain: "grpc,least-waste", server: answering(Answer{Failed: true}), want: counts{"medium": 2}, asked: []string{all}},
		"it breaks a tie": {
			chain: "priority,grpc", priorities: "1: [medium, large]", server: preferring("small", "medium"), want: counts{"medium": 2},
			asked: []string{"large: 1 for 4, medium: 2 for 4"},
		},
		"no tie is left": {chain: "least-nodes,grpc", server: preferring(), want: counts{"large": 1}},
		"a tie is left later": {
			chain: "priority,grpc", priorities: "1: [small]", server: preferring("large"), want: counts{"small": 2, "large": 1},
			asked: []string{"large: 1 for 2, medium: 1 for 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newConsulting(test.chain)
			if test.priorities != "" {
				c.options.Priorities = expect.Must(ParsePriorities(test.priorities))
			}
			c.group("small", 3).Max = 2
			c.group("medium", 6)
			c.group("large", 16)
			c.want(replicas("web", 4, 3000))
			got, last := c.run(t, test.server)
			expect.Equal(t, "purchases", got, test.want)
			expect.Equal(t, "questions", c.asked, test.asked)
			expect.Equal(t, "unserved", len(last.Unserved), 0)
		})
	}
}

func TestAnEmptyAnswerBuysNothingAndSaysSo(t *testing.T) {
	c := newConsulting("grpc")
	c.group("only", 4)
	c.want(replicas("web", 1, 3000))
	got, last := c.run(t, preferring())
	expect.Equal(t, "purchases", got, counts{})
	expect.Equal(t, "reason", last.Unserved[0].Reason, "no node group can grow for the pod: only takes no orders: the gRPC expander chose no group")
}

func TestAQuestionHoldsUpOnlyItsComponent(t *testing.T) {
	c := newConsulting("grpc")
	c.group("a", 4)
	c.group("b", 4)
	c.want(replicas("web", 1, 3000, inPool("a")))
	c.want(replicas("db", 1, 3000, inPool("b")))
	questions := c.plan().Questions
	expect.Equal(t, "questions", len(questions), 2)

	c.options.Answers[questions[1].Topic] = Answer{Chosen: []string{"b"}}
	c.want(replicas("later", 1, 3000, inPool("b")))
	d := c.plan()
	expect.Equal(t, "purchases", c.order(d), counts{"b": 2})
	expect.Equal(t, "questions left", len(d.Questions), 1)
}

func TestTheGRPCExpanderIsAskedAgainIfItsChoiceCannotGrowAnyMore(t *testing.T) {
	c := newConsulting("grpc")
	first := c.group("a", 4)
	c.group("b", 4)
	c.group("c", 4)
	c.want(replicas("web", 1, 3000))
	c.options.Answers[c.plan().Questions[0].Topic] = Answer{Chosen: []string{"a"}}
	first.ScaleUpBlocked = "backed off"
	got, _ := c.run(t, preferring("a", "c"))
	expect.Equal(t, "purchases", got, counts{"c": 1})
}

func TestTheGRPCExpanderWithZones(t *testing.T) {
	server := preferring("pool/a", "pool/b", "pool/c")
	even := counts{"pool/a": 2, "pool/b": 2, "pool/c": 2}

	c := newConsulting("grpc")
	c.options.Balance = balanced
	c.zonal("pool", 4, "abc")
	c.want(replicas("web", 6, 3000))
	got, _ := c.run(t, server)
	expect.Equal(t, "balanced purchases", got, even)
	expect.Equal(t, "questions", len(c.asked), 1)

	c = newConsulting("grpc")
	for _, g := range c.zonal("pool", 4, "abc") {
		c.node(g, view.Ready, replicas("filler", 1, 3000)...)
	}
	c.want(replicas("web", 6, 3000, spreadOver(zoneKey, 1)))
	got, _ = c.run(t, server)
	expect.Equal(t, "purchases under a spread", got, even)
}

func TestHeadroomIsOfferedToo(t *testing.T) {
	c := newConsulting("grpc")
	c.group("a", 4)
	c.group("b", 4)
	c.demand.Headroom = replicas("headroom", 2, 3000)
	got, _ := c.run(t, preferring("b"))
	expect.Equal(t, "purchases", got, counts{"b": 2})
}

func TestWithoutAnswersThePlanLeavesTheGRPCExpanderOut(t *testing.T) {
	f := newFixture()
	f.options.Expanders = []Expander{GRPC, LeastWaste}
	f.group("large", 16)
	f.group("small", 4)
	f.want(replicas("web", 1, 3000))
	expect.Equal(t, "questions", len(f.expect(t, counts{"small": 1}).Questions), 0)
}

func TestAFallbackPlannerStaysDueUntilItHasItsAnswer(t *testing.T) {
	f, groups := holdersInLine()
	groups[1].Held = true
	f.options.Expanders, f.options.Answers = []Expander{GRPC}, map[Topic]Answer{}
	var state FallbackState
	var boughtAt []int
	for second := range 10 {
		v := f.sharedView(noon.Add(time.Duration(second) * time.Second))
		components, _ := Split(v, f.demand, f.options)
		assignment, next := state.Assign(v, components, false)
		d := Plan(v, assignment.Components, f.options)
		next.KeepDue(state, d.Questions)
		state = next
		for _, q := range d.Questions {
			f.options.Answers[q.Topic] = Answer{Chosen: []string{"a/2"}}
		}
		if len(d.Purchases) > 0 {
			boughtAt = append(boughtAt, second)
		}
	}
	expect.Equal(t, "seconds with a purchase", boughtAt, []int{3})
}
