//go:build e2e

package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// hasNotices picks the seeds in which nodes get termination notices: two in eleven, of those without batch work.
func hasNotices(seed uint64) bool { return !isBatch(seed) && seed%11 < 2 }

const (
	noticeTaint = "aws-node-termination-handler/spot-itn"
	noticeTime  = 2 * time.Minute
)

var noticedIsNoRoom = newCheck(noneStranded, "no move goes to a node with a termination notice")

// These count what happens in seeds with notices.
const (
	noticeDrained   = "notice: we drained the node"
	noticeHandled   = "notice: a handler drained the node"
	noticeWithdrawn = "notice: was withdrawn"
	noticeCameTrue  = "notice: the machine was taken away"
)

func (m *machine) noticed() bool { return !m.noticedAt.IsZero() }

// disturbWithNotices gives up to three notices before calm, and returns when the last has run out.
// It has dice of its own, so that a seed goes as it would without until the first.
func (w *world) disturbWithNotices(calm time.Time) time.Time {
	d := dice{rand.New(rand.NewPCG(w.seed, 11))}
	handler, end := d.chance(50), calm
	for range d.between(1, 3) {
		delay := d.seconds(5, time.Until(calm).Seconds())
		w.after(delay, func() { w.giveNotice(d, handler) })
		end = latest(end, time.Now().Add(delay+noticeTime+time.Second))
	}
	return end
}

func (w *world) giveNotice(d dice, handler bool) {
	running := func(m *machine) bool { return m.registered && !m.deleted && !m.noticed() }
	m := pick(d, those(pick(d, w.pools...).machines(), running)...)
	if m == nil {
		return
	}
	w.tell("FAULT", "%s gets a termination notice, handler %t", m.name, handler)
	m.noticedAt = time.Now()
	w.editNode(m, func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: noticeTaint, Effect: corev1.TaintEffectNoSchedule})
		node.Spec.Unschedulable = node.Spec.Unschedulable || handler
	})
	if handler {
		w.after(d.seconds(0, 20), func() { w.drainAsHandler(m) })
	} else if d.chance(30) {
		w.after(d.seconds(1, 30), func() { w.withdrawNotice(m) })
		return
	}
	w.after(noticeTime, func() { w.takeAway(m) })
}

// editNode is somebody else's change of a Node's taints or cordon.
func (w *world) editNode(m *machine, edit func(*corev1.Node)) {
	node := expect.Must(w.api.CoreV1().Nodes().Get(context.Background(), m.name, metav1.GetOptions{}))
	edit(node)
	w.nodeChanged(expect.Must(w.api.CoreV1().Nodes().Update(context.Background(), node, metav1.UpdateOptions{})))
}

func (w *world) drainAsHandler(m *machine) {
	pods := those(m.pods(), func(p *pod) bool { return !p.ending && p.workload.kind != daemonSet })
	w.countIf(noticeHandled, m.registered && len(pods) > 0)
	for _, p := range pods {
		w.restart(p)
	}
}

func (w *world) withdrawNotice(m *machine) {
	if m.registered && !m.deleted {
		w.tell("FAULT", "the notice of %s is withdrawn", m.name)
		w.tally[noticeWithdrawn]++
		m.noticedAt = time.Time{}
		w.editNode(m, func(node *corev1.Node) {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == noticeTaint })
		})
	}
}

// takeAway lowers the group's size with the machine, unless that is at its minimum. The cloud then makes another.
func (w *world) takeAway(m *machine) {
	if m.deleted {
		return
	}
	g := m.group
	size := g.target()
	w.tell("FAULT", "the cloud takes %s away", m.name)
	w.tally[noticeCameTrue]++
	w.destroy(m)
	w.removedByHand++
	if size <= g.min {
		w.addByHand(g)
	}
	w.resizedFrom(g, size)
}

// surveyNotices counts a notice as a fault, and as a reason to buy, for as long as its Node is there.
func (w *world) surveyNotices(m *machine) {
	if m.noticed() && m.registered {
		w.troubledAt, w.overruledAt, w.lackedRoomAt = time.Now(), time.Now(), time.Now()
	}
}

// checkAdmissionBesideNotices judges a new drain.
func (w *world) checkAdmissionBesideNotices(by *process, drain ledger.Drain) {
	w.countIf(noticeDrained, drain.Reason == ledger.Interrupted)
	for _, move := range drain.Moves {
		to := w.machine(move.To)
		w.require(noticedIsNoRoom, !to.noticed() || to.noticedAt.After(by.horizon()), "the drain of %s counts on %s, which has a notice", drain.Node, to.name)
	}
}
