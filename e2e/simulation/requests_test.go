//go:build e2e

package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// isBatch picks the seeds with ProvisioningRequests. They have one pool, in which every pod fills a node.
func isBatch(seed uint64) bool { return !isMixed(seed) && seed%5 == 4 && seed%7 != 0 }

var requestsAPI = schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1", Resource: "provisioningrequests"}

var (
	orderIsWanted     = newCheck(boughtOnce, "pods and requests need every node ordered")
	roomIsWhole       = newCheck(allOrNothing, "a reservation has room for every pod")
	bookedIsUsable    = newCheck(allOrNothing, "booked nodes are usable, and booked once")
	provisionedIsTrue = newCheck(allOrNothing, "only a booked request is provisioned, and it stays so")
	bookedStays       = newCheck(allOrNothing, "no booked node is drained")
	nothingLeftBought = newCheck(allOrNothing, "no part of a request is left bought at rest")
)

// These count what happens to reservations.
const (
	reservationSpans    = "reservation: spanned groups"
	reservationRepaired = "reservation: ordered again"
	reservationReturned = "reservation: gave nodes back"
	reservationConsumed = "reservation: was consumed"
)

// batchWork is what only a batch seed has.
type batchWork struct {
	batch    bool
	requests []*request
	// bookedSince has, for each node, since when a stored booking has named it without a break.
	bookedSince map[string]time.Time
	// wantedBefore has the most pods that were wanted up to each change of that.
	wantedBefore []demand
}

// request is a ProvisioningRequest, and the job that waits for it.
type request struct {
	*workload
	uid                          types.UID
	booked, provisioned, deleted bool
}

func (w *world) requestClient() dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(w.connection()).Resource(requestsAPI).Namespace(podNamespace)
}

func (w *world) addBatchPool() {
	backoff := w.options.Provider.Backoff
	w.options.Demand.Requests = config.Requests{Enabled: true, InitialBackoff: backoff.Initial, MaxBackoff: backoff.Max}
	w.server.Install(requestsAPI.GroupVersion().WithKind("ProvisioningRequest"), requestsAPI.Resource)
	p := &pool{name: "a"}
	w.pools = append(w.pools, p)
	for range w.between(2, 3) {
		w.addGroup(p, "", hardware{resources: oneCore}, hardware{resources: oneCore})
	}
	service := &workload{name: "service", kind: replicaSet, pool: p, resources: oneCore}
	w.deploy(service)
	template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: "worker"}, Template: corev1.PodTemplateSpec{Spec: service.template().Spec}}
	expect.Must(w.api.CoreV1().PodTemplates(podNamespace).Create(context.Background(), template, metav1.CreateOptions{}))
}

// changeBatchDemand often aims a stock-out at a new request, and now and then withdraws one.
func (w *world) changeBatchDemand() {
	p := w.pools[0]
	w.noteWanted()
	switch live := w.liveRequests(); {
	case w.chance(20):
		w.scale(p.workloads[0], w.between(0, 3))
	case len(live) > 0 && w.chance(20):
		w.deleteRequest(pick(w.dice, live...))
	default:
		if w.chance(40) {
			runShort(w)
		}
		w.addRequest(p, w.between(1, w.mostNodes()+1))
	}
}

// mostNodes is how many the limits allow.
func (w *world) mostNodes() (nodes int) {
	underQuota := 0
	for _, g := range w.groups {
		if w.quota.covers(g) {
			underQuota += g.max
		} else {
			nodes += g.max
		}
	}
	nodes += min(underQuota, w.quota.nodes)
	if limit := w.options.Limits.MaxNodes; limit > 0 {
		return min(nodes, limit)
	}
	return nodes
}

func (w *world) addRequest(p *pool, pods int) {
	name := fmt.Sprint("job", len(w.requests))
	r := &request{workload: &workload{name: name, kind: bare, pool: p, replicas: pods, resources: oneCore, consumes: name}}
	w.tell("demand", "%s requests %d pods", name, pods)
	object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"provisioningClassName": "best-effort-atomic-scale-up.autoscaling.x-k8s.io",
		"podSets":               []any{map[string]any{"count": int64(pods), "podTemplateRef": map[string]any{"name": "worker"}}},
	}}}
	object.SetGroupVersionKind(requestsAPI.GroupVersion().WithKind("ProvisioningRequest"))
	object.SetName(name)
	r.uid = expect.Must(w.requestClient().Create(context.Background(), object, metav1.CreateOptions{})).GetUID()
	w.requests = append(w.requests, r)
}

func (w *world) deleteRequest(r *request) {
	if r.deleted {
		return
	}
	w.tell("demand", "%s ends", r.name)
	w.noteWanted()
	r.deleted = true
	for _, p := range r.pods() {
		w.remove(p)
	}
	succeed(w.requestClient().Delete(context.Background(), r.name, metav1.DeleteOptions{}))
}

func (w *world) liveRequests() []*request {
	return those(w.requests, func(r *request) bool { return !r.deleted })
}

// noteWanted comes before each change of demand.
func (w *world) noteWanted() {
	w.demandChangedAt = time.Now()
	w.wantedBefore = append(w.wantedBefore, demand{until: time.Now(), most: w.podsWanted()})
}

// podsWanted leaves out the requests that could never fit, for which nothing may be bought.
func (w *world) podsWanted() int {
	pool := w.pools[0]
	pods := max(pool.workloads[0].replicas, count(pool.pods, func(p *pod) bool { return p.workload.consumes == "" }))
	for _, r := range those(w.liveRequests(), func(r *request) bool { return r.replicas <= w.mostNodes()+w.addedByHand }) {
		pods += r.replicas
	}
	return pods
}

// requestWritten plays Kueue: once a request is provisioned, its job's pods are made. It ends a while later.
func (w *world) requestWritten(by *process, reply []byte) {
	var object struct {
		Metadata metav1.ObjectMeta
		Status   struct{ Conditions []metav1.Condition }
	}
	succeed(json.Unmarshal(reply, &object))
	r, conditions := w.request(object.Metadata.UID), object.Status.Conditions
	last := conditions[len(conditions)-1]
	w.tell(by.name, "says of %s: %s is %s, %s", r.name, last.Type, last.Status, last.Message)
	provisioned := meta.IsStatusConditionTrue(conditions, "Provisioned")
	w.require(provisionedIsTrue, provisioned && r.booked || !provisioned && !r.provisioned, "%s has Provisioned %t", r.name, provisioned)
	if !provisioned || r.provisioned {
		return
	}
	r.provisioned = true
	w.after(w.seconds(0, 20), func() {
		w.noteWanted()
		for i := 0; i < r.replicas && !r.deleted; i++ {
			w.create(&pod{workload: r.workload})
		}
		w.after(w.seconds(5, 25), func() { w.deleteRequest(r) })
	})
}

func (w *world) request(uid types.UID) *request {
	return w.requests[slices.IndexFunc(w.requests, func(r *request) bool { return r.uid == uid })]
}

// reservationsWritten follows every write of the orders.
func (w *world) reservationsWritten(by *process, before []ledger.Reservation) {
	booked := map[string]time.Time{}
	for _, r := range w.state.Orders.Reservations {
		var old ledger.Reservation
		if i := slices.IndexFunc(before, func(other ledger.Reservation) bool { return other.UID == r.UID }); i >= 0 {
			old = before[i]
		}
		if old.Phase != r.Phase || old.Orders != r.Orders || !slices.Equal(old.Nodes, r.Nodes) {
			w.tell(by.name, "reserves for %s: %s, nodes %v, %d bought", r.Name, r.Phase, r.Nodes, r.Bought())
			w.checkReservation(by, &old, &r)
		}
		for _, node := range those(r.Nodes, func(string) bool { return r.Phase == ledger.Booked }) {
			_, twice := booked[node]
			w.require(bookedIsUsable, !twice, "%s is booked twice", node)
			booked[node] = time.Now()
			if since, was := w.bookedSince[node]; was {
				booked[node] = since
			}
		}
	}
	w.bookedSince = booked
}

func (w *world) checkReservation(by *process, old, r *ledger.Reservation) {
	job := w.request(r.UID)
	w.countIf(reservationSpans, len(r.Groups) > 1)
	w.countIf(reservationRepaired, r.Orders > max(old.Orders, 1))
	w.countIf(reservationReturned, r.Phase == ledger.Released && r.GiveBack)
	w.countIf(reservationConsumed, r.Phase == ledger.Consumed)
	switch {
	case job.provisioned: // Its pods may have come, and a booking that has lost room keeps the rest.
	case r.Phase == ledger.Provisioning && r.Orders > old.Orders:
		nodes := len(r.Nodes)
		for _, p := range r.Groups {
			g := w.group(p.Group)
			nodes += w.wanted(g)
			// Orders are dropped in the group's record, which the conditional update of the orders does not cover.
			if g.droppedAt.After(by.horizon()) {
				nodes += g.dropped
			}
		}
		w.require(roomIsWhole, nodes >= job.replicas || by.disturbed(), "%s has %d pods, and at most %d nodes", job.name, job.replicas, nodes)
	case r.Phase == ledger.Booked && old.Phase != ledger.Booked:
		job.booked = true
		usable := count(r.Nodes, func(node string) bool { return !w.machine(node).usableAt.Before(by.horizon()) })
		w.require(bookedIsUsable, usable >= job.replicas, "%s is booked with %d usable nodes for %d pods", job.name, usable, job.replicas)
	}
}

// checkOrderIsWanted is checkNeed for a batch seed.
func (w *world) checkOrderIsWanted(by *process) {
	pods := w.podsWanted()
	for _, d := range those(w.wantedBefore, func(d demand) bool { return !d.until.Before(by.horizon()) }) {
		pods = max(pods, d.most)
	}
	nodes := w.soundNodes(by, w.pools[0])
	w.require(orderIsWanted, nodes <= pods, "there are %d sound nodes, there or coming, for %d pods", nodes, pods)
}

func (w *world) checkBookedStays(by *process, drain ledger.Drain) {
	if !w.batch {
		return
	}
	since, booked := w.bookedSince[drain.Node]
	known := booked && since.Before(by.horizon()) && w.state.Orders != nil
	w.require(bookedStays, !known, "%s is drained while it is booked", drain.Node)
}

// requestUnrest names a request that should still get somewhere.
func (w *world) requestUnrest() string {
	for _, r := range w.liveRequests() {
		if r.provisioned || r.replicas+w.pools[0].workloads[0].replicas <= w.mostNodes() {
			return r.name + " could run, and has not ended"
		}
	}
	for _, r := range w.state.Orders.Reservations {
		if r.Phase != ledger.Released || r.GiveBack {
			return fmt.Sprintf("the reservation for %s is still %s", r.Name, r.Phase)
		}
	}
	return ""
}

// checkNothingIsLeftBought runs at rest, when the only requests are those that cannot fit.
func (w *world) checkNothingIsLeftBought() {
	for _, g := range w.groups {
		busy := count(g.machines, func(m *machine) bool { return !m.deleted && len(m.pods()) > 0 })
		w.require(nothingLeftBought, g.target() <= max(g.min, busy), "%s has %d nodes, of which %d run a pod", g.id, g.target(), busy)
	}
}
