package disrupt

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const seeds = 40

// race is one to five replicas that plan on views of any age, and commit in any order.
type race struct {
	model
	*rand.Rand
	replicas []string
	// views holds what each replica last saw.
	views []*view.View
	// minNodes is the fewest nodes that the cluster may have.
	minNodes, conflicts int
}

// newRace makes five groups of partly used nodes. With pods of one size, no choice of the scheduler's can waste room.
func newRace(t *testing.T, seed uint64, oneSize bool) *race {
	r := &race{model: model{cluster: newCluster(t), stateful: seed%2 == 0}, Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range 1 + r.IntN(5) {
		r.replicas, r.views = append(r.replicas, fmt.Sprint("replica-", i)), append(r.views, nil)
	}
	size := 1 + r.IntN(4)
	for i, id := range []string{"a", "b", "c", "d", "e"} {
		r.holders[id] = r.replicas[i%len(r.replicas)]
		nodes := r.IntN(6)
		for range nodes {
			for node, free := r.add(id, 0), r.IntN(11); free >= size; {
				r.pod(node, size)
				if free -= size; !oneSize {
					size = 1 + r.IntN(5)
				}
			}
		}
		r.group(id).Min = min(nodes, r.IntN(2))
	}
	r.minNodes = r.IntN(1 + len(r.objects.Snapshot().Nodes)/2)
	r.options.Limits = view.Limits{{Measure: view.Cores, Min: int64(r.minNodes) * 10_000}}
	r.options.MaxDrains = 1 + r.IntN(6)
	r.flags.ScaleDownUnneededTime.Value, r.flags.ScaleDownDelayAfterAdd.Value = time.Duration(r.IntN(2))*time.Minute, time.Minute
	if r.IntN(2) == 0 {
		balancing(r.cluster)
	}
	return r
}

// round gives everybody one turn, in a random order.
func (r *race) round() {
	turns := []func(){r.schedule, r.deliver}
	for _, drain := range r.shared.Drains.Entries {
		turns = append(turns, func() {
			if r.shared.Drains.Find(drain) != nil && r.IntN(3) > 0 {
				r.drain(drain)
			}
		})
	}
	for i, replica := range r.replicas {
		turns = append(turns, func() { r.views[i] = r.view(replica) }, func() { r.plan(r.views[i]) })
	}
	r.Shuffle(len(turns), reflect.Swapper(turns))
	for _, turn := range turns {
		turn()
	}
	r.wait(30 * time.Second)
}

func (r *race) plan(v *view.View) {
	if v == nil {
		return
	}
	r.buy(v)
	d, admitted := r.commit(v)
	if again := Plan(v, targetsOf(v), r.options); !reflect.DeepEqual(d, again) {
		r.Fatalf("one view gave two decisions:\n%+v\n%+v", d, again)
	}
	if !admitted {
		r.conflicts++
	} else if len(d.Admit) > 0 {
		r.checkRoom(v, d.Admit)
		r.checkMinimums()
	}
}

func (r *race) checkRoom(v *view.View, admitted []ledger.Drain) {
	entries := r.shared.Drains.Entries
	planned := map[string]int64{}
	for _, drain := range entries {
		for _, move := range drain.Moves {
			if slices.ContainsFunc(entries, func(other ledger.Drain) bool { return other.Node == move.To }) {
				r.Fatalf("the drain of %s counts on the doomed node %s", drain.Node, move.To)
			}
			if node := v.Node(drain.Node); node != nil {
				for _, pod := range node.Pods {
					if pod.UID == move.Pod && !pod.Terminating() {
						planned[move.To] += pod.Shape.Requests.MilliCPU
					}
				}
			}
		}
	}
	for _, drain := range admitted {
		for _, move := range drain.Moves {
			if to := v.Node(move.To); to.Used.MilliCPU+planned[move.To] > to.Allocatable.MilliCPU {
				r.Fatalf("the drain of %s counts on room on %s that is taken", drain.Node, move.To)
			}
		}
	}
}

func (r *race) checkMinimums() {
	total := 0
	for _, g := range r.shared.Assignment.Groups {
		staying := r.record(g.ID).Target
		for _, drain := range r.shared.Drains.InGroup(g.ID) {
			if drain.Phase != ledger.Deleted {
				staying--
			}
		}
		if total += staying; staying < g.Min {
			r.Fatalf("group %s would have %d nodes, and its minimum is %d", g.ID, staying, g.Min)
		}
	}
	if total < r.minNodes {
		r.Fatalf("the cluster would have %d nodes, and its minimum is %d", total, r.minNodes)
	}
}

// converge runs until nothing has been bought or drained for much longer than any timer, and all demand has room.
func (r *race) converge() {
	state := func() [2]int { return [2]int{r.bought, int(r.shared.Drains.Admitted)} }
	for round, quiet := 0, 0; quiet < 12; round++ {
		before := state()
		if r.round(); state() == before && len(r.shared.Drains.Entries) == 0 {
			quiet++
		} else if quiet = 0; round > 300 {
			r.Fatalf("no end after %d purchases and %d evictions", r.bought, r.evicted)
		}
	}
	v := r.view("")
	expect(r, "pending pods", len(v.Cluster.Pending), 0)
	expect(r, "headroom pods without room", len(simulator.NewWorld(v.Cluster).PlaceAll(scaleup.NewDemand(headroom.Demand(targetsOf(v))).Headroom)), 0)
}

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

func TestRacingDrainsStrandNoPod(t *testing.T) {
	evicted, conflicts := 0, 0
	eachSeed(t, func(t *testing.T, seed uint64) {
		r := newRace(t, seed, true)
		r.converge()
		expect(t, "stranded pods and purchases", [2]int{r.stranded, r.bought}, [2]int{})
		evicted, conflicts = evicted+r.evicted, conflicts+r.conflicts
	})
	if evicted < seeds || conflicts < seeds {
		t.Errorf("%d evictions and %d conflicts prove little", evicted, conflicts)
	}
}

func TestConstantDemandConverges(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) { newRace(t, seed, false).converge() })
}

func TestConstantDemandConvergesWithHeadroom(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		r := newRace(t, seed, seed%3 == 0)
		rules := fmt.Sprintf("{name: share, pod: {cpu: %d}, freePercent: %d}", 1+r.IntN(10), 5+r.IntN(45))
		if r.IntN(2) == 0 {
			rules += fmt.Sprintf(", {name: count, pod: {cpu: %d}, count: %d}", 1+r.IntN(10), 1+r.IntN(6))
		}
		r.configure("headroom: [" + rules + "]")
		if r.IntN(3) == 0 {
			r.group("a").Mode = shard.DownOnly
		}
		r.converge()
	})
}

func TestEvacuationEnds(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		oneSize := seed%4 < 2
		r := newRace(t, seed, oneSize)
		r.minNodes, r.options.Limits = 0, nil
		r.group("a").Mode, r.group("b").Mode = shard.Evacuate, shard.Evacuate
		r.converge()
		for _, id := range []string{"a", "b"} {
			expect(t, "nodes left in "+id, r.record(id).Target, r.group(id).Min)
		}
		if oneSize {
			expect(t, "stranded pods", r.stranded, 0)
		}
	})
}
