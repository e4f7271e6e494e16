package controller

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// drainedNode is the rig's first node, with a stored drain, the taint and the cordon. No controller runs yet.
func (r *rig) drainedNode() string {
	r.admit(r.nodes[0])
	r.editNode(r.nodes[0], drainedBy("state"))
	pass(0)
	return r.nodes[0]
}

func (r *rig) cancelDrain() {
	expect.NoError(r.t, r.editDrains(r.t.Context(), func(drains *ledger.Drains) { drains.Cancel(drains.Entries[0], ledger.Watermarks{}) }))
}

func (r *rig) wantCancelled(count int) {
	r.t.Helper()
	expect.Equivalent(r.t, "drains to undo", len(r.state().Drains.Cancelled), count)
}

func TestACancelledDrainIsStoredUntilItsNodeTakesPodsAgain(t *testing.T) {
	inRig(t, 1, func(_ *testing.T, r *rig) {
		node, reconcileAfter := r.drainedNode(), r.janitor()
		r.cancelDrain()
		reconcileAfter(time.Hour) // The holder is dead.
		r.wantPhases()
		r.wantCancelled(1)

		r.editNode(node, func(n *corev1.Node) { n.Spec.Taints = nil })
		reconcileAfter(time.Second)
		r.wantTaints(node, "cordon")
		r.wantCancelled(1)

		r.start()
		pass(time.Second)
		r.wantTaints(node)
		reconcileAfter(0)
		r.wantCancelled(0)
	})
}

func TestAnUndoEndsOnlyWithALiveRead(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.admit(r.nodes[0])
		r.cancelDrain()
		r.edit(func() {
			r.gate = func(request *http.Request) error {
				if strings.Contains(request.URL.Path, "/nodes/") {
					return errors.New("refused")
				}
				return nil
			}
		})
		expect.Equivalent(t, "the janitor fails", r.Janitor().Reconcile(t.Context()) != nil, true)
		r.wantCancelled(1)

		r.edit(func() { r.gate = nil })
		expect.NoError(t, r.api.CoreV1().Nodes().Delete(t.Context(), r.nodes[0], metav1.DeleteOptions{}))
		r.janitor()(0)
		r.wantCancelled(0)
	})
}

func TestADrainIsUndoneOnANodeThatHasLeftItsGroup(t *testing.T) {
	for name, leave := range map[string]func(*rig){
		"its instance is detached": func(r *rig) { r.editRecord(func(record *ledger.Record) { record.Instances = nil }) },
		"the group is gone, and its record is lost": func(r *rig) {
			r.assign()
			expect.NoError(r.t, r.Store.DeleteRecord(r.t.Context(), r.state().Records["g"]))
		},
		"the group is gone, and the node was tainted without our annotation": func(r *rig) {
			r.assign()
			r.editNode(r.nodes[0], func(n *corev1.Node) { delete(n.Annotations, view.MarkedByAnnotation) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(_ *testing.T, r *rig) {
				node := r.drainedNode()
				leave(r)
				r.coordinate(ledger.DrainDeadline + 5*time.Second)
				r.wantTaints(node)
				r.wantPhases()
				r.wantCancelled(0)
			})
		})
	}
}

func TestAnExpiredDeletionIsNotUndoneIfTheInstanceMayBeGone(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		node := r.drainedNode()
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Entries[0].Phase = ledger.Deleting }))
		r.assign()
		r.editRecord(func(record *ledger.Record) { record.Instances = nil })
		r.coordinate(2 * ledger.DrainDeadline)
		r.wantPhases()
		r.wantTaints(node, view.DrainTaint, "cordon")
		r.wantCancelled(1)
	})
}
