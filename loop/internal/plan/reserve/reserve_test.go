package reserve

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// fixture is a cluster whose orders are committed as a coordinator's are, and whose nodes come when a test says so.
type fixture struct {
	t        *testing.T
	now      time.Time
	shared   *ledger.State
	cluster  *simulator.Cluster
	interner *simulator.Interner
	quotas   []*view.Quota
	input    Input
}

func newFixture(t *testing.T) *fixture {
	return &fixture{
		t: t, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), cluster: simulator.NewCluster(), interner: simulator.NewInterner(),
		shared: &ledger.State{Assignment: &shard.Assignment{}, Orders: &ledger.Orders{}, Drains: &ledger.Drains{}, Records: map[string]*ledger.Record{}},
		input:  Input{MaxAttempts: 100, ScaleUp: scaleup.Options{Expanders: []scaleup.Expander{scaleup.LeastWaste}}},
	}
}

func size(cores, gibibytes int) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(fmt.Sprint(cores)), "memory": resource.MustParse(fmt.Sprint(gibibytes, "Gi"))}
}

// group must be called in the order of the IDs. A group's zone is its ID's first letter.
func (f *fixture) group(id string, cores, maxSize int) {
	room := size(cores, 4*cores)
	room["pods"] = resource.MustParse("110")
	template := &corev1.Node{Status: corev1.NodeStatus{Capacity: room, Allocatable: room}}
	template.Labels = map[string]string{"zone": id[:1]}
	f.shared.Assignment.Groups = append(f.shared.Assignment.Groups, shard.Group{ID: id, Shard: id, Max: maxSize})
	f.shared.Records[id] = &ledger.Record{Group: id, Description: ledger.Description{Template: template}}
}

func (f *fixture) pods(count, cores, gibibytes int) demand.PodSet {
	containers := []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: size(cores, gibibytes)}}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "pod"}, Spec: corev1.PodSpec{Containers: containers}}
	return demand.PodSet{Pod: f.interner.Pod(pod), Count: count}
}

// gang returns a pointer that is good until the next call.
func (f *fixture) gang(name string, sets ...demand.PodSet) *demand.Gang {
	f.now = f.now.Add(time.Second)
	f.input.Gangs = append(f.input.Gangs, demand.Gang{
		Name: name, UID: types.UID(name), Created: f.now, Pods: sets,
		Retry: ledger.BackoffPolicy{Initial: time.Minute, Max: 10 * time.Minute, Reset: time.Hour},
	})
	return &f.input.Gangs[len(f.input.Gangs)-1]
}

func (f *fixture) view() *view.View {
	in := view.Inputs{Shared: f.shared, Cluster: f.cluster.Snapshot(), Quotas: f.quotas, Live: &config.Live{}, Holders: map[string]string{}}
	for _, g := range f.shared.Assignment.Groups {
		in.Holders[g.Shard] = "me"
	}
	return view.Build(in, view.Options{Group: config.Defaults().Group, Health: config.Defaults().Health}, f.now)
}

// pass plans and commits, and describes the purchases.
func (f *fixture) pass() (d Decision, bought string) {
	f.t.Helper()
	v := f.view()
	d = Plan(v, f.input)
	expect.NoError(f.t, d.Commit(v, f.input.ScaleUp.Limits, f.shared, f.shared.Orders))
	f.input.Refusals = d.Refusals
	for _, p := range d.Purchases {
		bought += fmt.Sprintf("%s+%d ", p.Group.ID, p.Count)
	}
	return d, strings.TrimSpace(bought)
}

func (f *fixture) wantBought(want string) Decision {
	f.t.Helper()
	d, bought := f.pass()
	expect.Equal(f.t, "bought", bought, want)
	return d
}

// deliver fills one of a group's orders, if it has any.
func (f *fixture) deliver(id string) bool {
	record := f.shared.Records[id]
	if f.shared.Unstarted(id) == 0 {
		return false
	}
	f.now = f.now.Add(time.Second)
	node := simulator.NewNode(record.Description.Template)
	node.Name, node.Created, node.Ready = fmt.Sprintf("%s-%03d", id, record.Applied), f.now, true
	node.ProviderID = node.Name
	f.cluster.SetNode(node)
	record.Applied++
	record.Target++
	record.Instances = append(record.Instances, node.Name)
	return true
}

// fail drops a group's orders, and backs it off for a minute.
func (f *fixture) fail(id string) {
	f.shared.Records[id].CancelUnstarted(f.shared.Orders.Groups[id].Ordered)
	f.shared.Records[id].Backoff = ledger.Backoff{Until: f.now.Add(time.Minute), Reason: "outOfStock"}
}

func (f *fixture) wantRefusal(d Decision, gang types.UID, text string) {
	f.t.Helper()
	if outcome := d.Outcomes[gang]; outcome.Reservation != nil || !strings.Contains(outcome.Refusal, text) {
		f.t.Errorf("%s has %+v, want a refusal with %q", gang, outcome, text)
	}
}

func TestOptionalPodsAreLeftOutOnlyIfTheyMustBe(t *testing.T) {
	for maxSize, want := range map[int]string{2: "", 4: "a+3", 5: "a+5"} {
		f := newFixture(t)
		f.group("a", 4, maxSize)
		f.gang("job", f.pods(5, 4, 1)).Optional = 2
		f.wantBought(want)
		f.wantBought("")
	}
}

func TestAGangStaysInOneDomainAndMovesAsAWhole(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 3)
	f.group("b1", 4, 2)
	f.group("b2", 4, 2)
	f.group("c", 6, 4)
	f.gang("job", f.pods(4, 4, 1)).TopologyKey = "zone"
	f.wantBought("b1+2 b2+2")
	f.deliver("b1")
	f.deliver("b1")
	f.fail("b2")
	f.wantBought("c+4")
	for _, node := range Apply(f.view(), f.input.Gangs).Nodes {
		expect.Equal(t, node.Name+" is reserved, and given back", []bool{node.Reserved, node.GivenBack}, []bool{false, true})
	}

	f.gang("wide", f.pods(4, 4, 1)).TopologyKey = "zone"
	f.wantRefusal(f.wantBought(""), "wide", "no one zone has room for all")
}

func TestAGangDoesNotGoBackToAGroupThatFailedIt(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.group("b", 6, 9)
	f.gang("job", f.pods(2, 4, 1))
	f.wantBought("a+2")
	f.fail("a")
	f.wantBought("b+2")
	f.now = f.now.Add(15 * time.Minute)
	f.fail("b")
	f.wantRefusal(f.wantBought(""), "job", "what was bought is given back")

	f.input.Refusals = nil // A new coordinator.
	f.now = f.now.Add(59 * time.Second)
	f.wantBought("")
	f.now = f.now.Add(time.Second)
	f.wantBought("a+2")
}

func TestTheBackoffDoublesAndEndsWhenTheGangChanges(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 1)
	g := f.gang("job", f.pods(2, 4, 1))
	for _, minutes := range []time.Duration{1, 2, 4, 8, 10, 10} {
		d := f.wantBought("")
		expect.Equal(t, "the pause", d.Next.Sub(f.now), minutes*time.Minute)
		expect.Equal(t, "what is stored", d.Reservations, nil)
		f.now = d.Next
	}
	f.wantBought("")
	g.Pods[0].Count = 1
	f.wantBought("a+1")
}

func TestAGangWhoseNodesKeepBeingTakenGivesUp(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 100)
	f.gang("job", f.pods(1, 4, 1))
	for i := range maxOrders {
		f.wantBought("a+1")
		f.deliver("a")
		intruder := f.pods(1, 1, 1).Pod
		intruder.Name, intruder.Node = fmt.Sprint("intruder-", i), fmt.Sprintf("a-%03d", i)
		f.cluster.SetPod(intruder)
	}
	f.wantRefusal(f.wantBought(""), "job", "nodes were ordered 8 times")
}

func TestAGangWhoseNodesNeverComeFailsInTime(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.gang("job", f.pods(1, 4, 1))
	f.wantBought("a+1")
	f.now = f.now.Add(time.Hour)
	f.wantRefusal(f.wantBought(""), "job", "did not all become usable in time")
	f.deliver("a")
	expect.Equal(t, "the late node is given back", f.view().Nodes[0].GivenBack, true)
}

func TestAReservationDoesNotWaitToGiveBackANodeThatTheMinimumKeeps(t *testing.T) {
	for minimum, reservations := range map[int]int{0: 1, 1: 0} {
		f := newFixture(t)
		f.group("a", 4, 9)
		f.shared.Assignment.Groups[0].Min = minimum
		f.gang("job", f.pods(2, 4, 1))
		f.wantBought("a+2")
		f.deliver("a")
		f.shared.Records["a"].Applied++ // The other order is dropped.
		f.input.Gangs = nil
		expect.Equal(t, "reservations", len(f.wantBought("").Reservations), reservations)
	}
}

func TestALimitGoesToTheMoreImportantAndThenTheOlder(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.input.ScaleUp.Limits = view.Limits{{Measure: view.NodeCount, Max: 5}}
	important := f.pods(2, 4, 1)
	important.Pod.Shape = new(*important.Pod.Shape)
	important.Pod.Shape.Priority = 10
	f.gang("oldest", f.pods(3, 4, 1))
	f.gang("younger", f.pods(3, 4, 1))
	f.gang("important", important)
	f.wantRefusal(f.wantBought("a+2 a+3"), "younger", "cluster limit")
}

func TestADecisionOnOldReservationsIsNotCommitted(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.group("b", 6, 9)
	f.gang("job", f.pods(2, 4, 1))
	stale := f.view()
	rival := Plan(stale.WithGroups(func(g *view.Group) { g.Unresponsive = g.ID == "a" }), f.input)
	f.shared = new(*f.shared)
	f.shared.Orders = &ledger.Orders{}
	f.wantBought("a+2")
	if err := rival.Commit(stale, nil, f.shared, f.shared.Orders); !errors.Is(err, ledger.ErrOutdated) {
		t.Errorf("a second purchase for the gang, in another group, gave %v", err)
	}
}

// Whatever the order in which the nodes come, no gang buys again or fails, and each ends up booked on room of its own.
func TestGangsThatWereAcceptedAreBookedOnWhatTheyBought(t *testing.T) {
	for seed := range uint64(300) {
		r, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		groups := []string{"a", "b", "c"}
		for _, id := range groups {
			f.group(id, 4<<r.IntN(3), r.IntN(12))
		}
		for i := range 1 + r.IntN(4) {
			var sets []demand.PodSet
			for range 1 + r.IntN(3) {
				sets = append(sets, f.pods(1+r.IntN(6), 1+r.IntN(7), 1+r.IntN(24)))
			}
			f.gang(fmt.Sprint("job", i), sets...).Retry.Initial = time.Hour
		}
		first, _ := f.pass()
		last := first
		for len(groups) > 0 {
			if i := r.IntN(len(groups)); !f.deliver(groups[i]) {
				groups = slices.Delete(groups, i, i+1)
			}
			var bought string
			if last, bought = f.pass(); bought != "" {
				t.Fatalf("seed %d: %s is bought later", seed, bought)
			}
		}
		pods := 0
		for _, g := range f.input.Gangs {
			if first.Outcomes[g.UID].Reservation == nil {
				continue
			}
			pods += g.Size()
			if outcome := last.Outcomes[g.UID]; outcome.Reservation == nil || outcome.Reservation.Phase != ledger.Booked {
				t.Fatalf("seed %d: %s ends as %+v", seed, g.Name, outcome)
			}
		}
		if held := len(Apply(f.view(), f.input.Gangs).Reserved); held != pods {
			t.Fatalf("seed %d: room is held for %d of %d pods", seed, held, pods)
		}
	}
}
