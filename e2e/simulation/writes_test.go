//go:build e2e

package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// lease is who last wrote a Lease as its holder, and when that was last renewed.
type lease struct {
	holder    *process
	renewedAt time.Time
}

// written takes in a replica's write, at the moment that the API has stored it.
func (w *world) written(by *process, request *http.Request, reply []byte) {
	switch at := request.URL.Path; {
	case strings.HasSuffix(at, "/eviction"):
		w.evicted(by, path.Base(path.Dir(at)))
	case strings.Contains(at, "/provisioningrequests/"):
		w.requestWritten(by, reply)
	case strings.Contains(at, "/capacityquotas/"):
		w.tell(by.name, "writes the quota's status")
	case request.Method == http.MethodDelete && strings.Contains(at, "/nodes/"):
		w.nodeDeleted(by, w.machine(path.Base(at)))
	case request.Method == http.MethodDelete:
		w.tell(by.name, "deletes %s", path.Base(at))
		delete(w.leases, path.Base(at))
	default:
		switch object := expect.Must(runtime.Decode(scheme.Codecs.UniversalDeserializer(), reply)).(type) {
		case *coordinationv1.Lease:
			w.leaseWritten(by, object)
		case *corev1.Node:
			w.nodeWritten(by, object)
		case *corev1.Pod:
			w.podWritten(by, object)
		case *corev1.ConfigMap:
			w.stateWritten(by, object)
		}
	}
	w.survey()
}

func (w *world) leaseWritten(by *process, object *coordinationv1.Lease) {
	if object.Spec.HolderIdentity == nil {
		w.tell(by.name, "releases %s", object.Name)
		delete(w.leases, object.Name)
		return
	}
	if w.leases[object.Name].holder != by {
		w.tell(by.name, "acquires %s", object.Name)
	}
	w.leases[object.Name], by.renewedAt[object.Name] = lease{by, time.Now()}, time.Now()
	if object.Name != memberLease+by.name {
		return
	}
	// A member Lease's renewal is also one of each other Lease that the API shows as that process's.
	for name, held := range w.leases {
		if held.holder != by {
			continue
		}
		if held.renewedAt.Before(object.Spec.AcquireTime.Time) {
			w.leases[name] = lease{holder: by} // It is left from an earlier membership, and will expire.
		} else {
			w.leases[name], by.renewedAt[name] = lease{by, time.Now()}, time.Now()
		}
	}
}

func (w *world) nodeWritten(by *process, node *corev1.Node) {
	var keys []string
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	w.tell(by.name, "sets the taints of %s to %v", node.Name, keys)
	w.nodeChanged(node)
}

func (w *world) nodeChanged(node *corev1.Node) {
	m := w.machine(node.Name)
	m.closed, m.avoided = node.Spec.Unschedulable, false
	m.drained = node.Spec.Unschedulable && !m.noticed() // The cordon may be a handler's.
	for _, taint := range node.Spec.Taints {
		m.drained = m.drained || taint.Key == "ToBeDeletedByClusterAutoscaler"
		m.closed = m.closed || taint.Effect == corev1.TaintEffectNoSchedule
		m.avoided = m.avoided || taint.Effect == corev1.TaintEffectPreferNoSchedule
	}
	m.undone = m.undone || !m.drained
	w.clusterChanged()
}

func (w *world) stateWritten(by *process, configMap *corev1.ConfigMap) {
	if configMap.Labels[ledger.Label] == "" {
		return
	}
	before := w.state
	w.store.OnUpdate(configMap)
	w.state = w.store.State()
	if before.Assignment != w.state.Assignment {
		w.tell(by.name, "assigns %v, %v", w.state.Assignment.Groups, w.state.Assignment.Replicas)
	}
	if before.Orders != w.state.Orders {
		w.ordersWritten(by, before)
	}
	if before.Drains != w.state.Drains {
		w.drainsWritten(by, before.Drains)
	}
	for _, g := range w.groups {
		if old, record := before.Records[g.id], w.state.Records[g.id]; old != record {
			w.tell(by.name, "records %s: %s", g.id, describe(record))
			w.checkRecord(by, g, old, record)
		}
	}
}

func (w *world) ordersWritten(by *process, before *ledger.State) {
	if before.Orders == nil {
		w.bookedSince = nil
		w.tell(by.name, "creates the orders")
		w.ordersLost()
		return
	}
	ordered := map[*group]int{}
	for _, g := range w.groups {
		old, bought := before.Orders.Groups[g.id].Ordered, w.state.Orders.Groups[g.id].Ordered
		w.require(nothingForgotten, bought >= old, "the orders for %s went back from %d to %d", g.id, old, bought)
		if record := before.Records[g.id]; record != nil {
			old = max(old, record.Applied)
		}
		if bought > old {
			ordered[g] = int(bought - old)
			w.tell(by.name, "orders %d for %s, %d in all", ordered[g], g.id, bought)
		}
	}
	for _, g := range those(w.groups, func(g *group) bool { return ordered[g] > 0 }) {
		g.ordered += ordered[g]
		if g.pool.uniform() {
			w.checkNeed(by, g.pool)
			w.checkChoice(by, g)
		}
		if w.podGroups {
			w.checkGangCanRun(by, g)
		}
	}
	if (w.priced || w.rolled) && len(ordered) > 0 {
		w.checkOrderHasSource(by, ordered)
	}
	w.noteGivenBackOrders()
	if w.batch {
		w.reservationsWritten(by, before.Orders.Reservations)
	}
	if w.batch && len(ordered) > 0 {
		w.checkOrderIsWanted(by)
	}
}

func (w *world) drainsWritten(by *process, before *ledger.Drains) {
	if before == nil {
		w.tell(by.name, "creates the drains")
		return
	}
	drains := w.state.Drains
	w.placementsStale = true
	w.checkUndo(before, drains)
	w.checkBudgets(by, before)
	for _, old := range before.Entries {
		drain := drains.Find(old)
		if drain == nil {
			w.tell(by.name, "retires the drain of %s, which was %s", old.Node, old.Phase)
			w.vouch(by, old)
			w.noteFailure(old)
		} else if drain.Phase != old.Phase {
			w.tell(by.name, "moves the drain of %s on to %s", old.Node, drain.Phase)
			if drain.Phase == ledger.Deleting {
				w.checkLastHome(by, old)
			}
			w.intrude(w.machine(old.Node))
		}
		w.checkDrainStep(old, drain)
	}
	for _, drain := range those(drains.Entries, func(d ledger.Drain) bool { return before.Find(d) == nil }) {
		var destinations []string
		for _, move := range drain.Moves {
			destinations = append(destinations, move.To)
		}
		w.tell(by.name, "admits the drain of %s (%s), with moves to %v", drain.Node, drain.Reason, destinations)
		w.checkAdmission(by, drain, before)
		w.checkBookedStays(by, drain)
		w.missDrain(by, drain)
	}
	if old, proposed := describeProposals(before), describeProposals(drains); old != proposed {
		w.tell(by.name, "proposes %s", cmp.Or(proposed, "nothing"))
	}
	w.replacementsWritten(by)
	w.rollsWritten(by, before)
	for _, name := range slices.Sorted(maps.Keys(drains.Evacuations)) {
		e, wave := drains.Evacuations[name], drains.Wave(name).Nodes
		if before.Evacuations[name].Tainted != e.Tainted || !slices.Equal(before.Wave(name).Nodes, wave) {
			w.tell(by.name, "evacuates %v: wave %v, tainted %t", e.Groups, wave, e.Tainted)
		}
	}
}

func describeProposals(drains *ledger.Drains) string {
	var all []string
	for _, shard := range slices.Sorted(maps.Keys(drains.Proposals)) {
		for _, proposal := range drains.Proposals[shard] {
			var nodes []string
			for _, node := range proposal.Nodes {
				nodes = append(nodes, node.Name)
			}
			all = append(all, describeConsolidation(nodes, proposal.Buy))
		}
	}
	return strings.Join(all, ", and ")
}

func describeConsolidation(nodes []string, purchases []ledger.Purchase) string {
	text := fmt.Sprint("to replace ", nodes)
	for _, purchase := range purchases {
		text += fmt.Sprintf(", buying %d of %s", purchase.Count, purchase.Group)
	}
	return text
}

func describe(r *ledger.Record) string {
	text := fmt.Sprintf("target %d, applied %d, machines %v", r.Target, r.Applied, r.Instances)
	add := func(present bool, format string, arg any) {
		if present {
			text += ", " + fmt.Sprintf(format, arg)
		}
	}
	add(r.Operation != nil, "operation %s", &call{Change: cmp.Or(r.Operation, &ledger.Operation{}).Change})
	add(len(r.Deleted) > 0, "deleted %v", slices.Sorted(maps.Keys(r.Deleted)))
	add(len(r.CancelledDeletions) > 0, "spared %v", slices.Sorted(maps.Keys(r.CancelledDeletions)))
	add(len(r.Timers.Unneeded) > 0, "unneeded %v", slices.Sorted(maps.Keys(r.Timers.Unneeded)))
	add(r.GivenUp() > 0, "%d lost", r.GivenUp())
	add(len(r.ShapeBackoffs) > 0, "%d shapes shunned", len(r.ShapeBackoffs))
	add(ahead(r.Backoff.Until), "backed off for %.0fs", time.Until(r.Backoff.Until).Seconds())
	add(ahead(r.QuietUntil), "quiet for %.0fs", time.Until(r.QuietUntil).Seconds())
	add(r.ReadError != "", "trouble: %s", r.ReadError)
	return text
}
