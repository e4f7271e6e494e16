package report

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxNamed bounds the groups that one event lists.
const maxNamed = 5

// SetStatusObject names the status ConfigMap, on which Cluster Autoscaler's users look for events about groups.
func (r *Reporter) SetStatusObject(name string, uid types.UID) {
	reference := r.ConfigMap(name)
	reference.UID = uid
	r.status.Store(reference)
}

// warnOnce is for a warning that each pass would give again.
func (r *Reporter) warnOnce(object *corev1.ObjectReference, reason, message string) {
	if r.notReportedLately(string(object.UID) + reason + message) {
		r.events.Event(object, corev1.EventTypeWarning, reason, message)
	}
}

// StandingBy reports why the replicas do not act.
func (r *Reporter) StandingBy(reason string) {
	r.warnOnce(r.status.Load(), "StandingBy", "shardscaler does not act: "+reason)
}

// Resumed reports that the reason is gone.
func (r *Reporter) Resumed() {
	r.events.Event(r.status.Load(), corev1.EventTypeNormal, "Resumed", "shardscaler acts: no Cluster Autoscaler holds its Lease")
}

// Unranked reports the groups that could take some demand, and that the priority ConfigMap leaves out.
// Without a ConfigMap there is nothing to report.
func (r *Reporter) Unranked(configMap *corev1.ObjectReference, priorities scaleup.Priorities, components []scaleup.Component) {
	if configMap == nil {
		return
	}
	for _, component := range components {
		ids, all := priorities.Unranked(component)
		names := strings.Join(ids[:min(len(ids), maxNamed)], ", ")
		if len(ids) > maxNamed {
			names += fmt.Sprintf(" and %d more", len(ids)-maxNamed)
		}
		if len(ids) > 0 {
			r.warnOnce(configMap, "PriorityConfigMapNotMatchedGroup", "no pattern matches these node groups, so they are chosen last: "+names)
		}
		if all {
			r.warnOnce(configMap, "PriorityConfigMapNoGroupMatched", "no pattern matches any node group that fits the pods, so priorities decide nothing")
		}
	}
}

// ExpanderFailed reports a question that the gRPC expander did not answer.
func (r *Reporter) ExpanderFailed(ctx context.Context, err error) {
	r.expanderFailures.Inc()
	r.Warn(ctx, "ExpanderFailed", err)
}

// EvictionFailed reports the pods on which a drain gives up.
func (r *Reporter) EvictionFailed(pods []*simulator.Pod) {
	for _, pod := range pods {
		r.countEviction(pod, "failed")
		r.podEvent(pod, corev1.EventTypeWarning, "ScaleDownFailed", "could not be evicted to remove node "+pod.Node)
	}
}

// Untainted reports an attempt to lift the taint of a drain that is over, whoever began it.
func (r *Reporter) Untainted(node string, err error) {
	const reason = "ClusterAutoscalerCleanup"
	if err == nil {
		r.nodeEvent(node, corev1.EventTypeNormal, reason, "removed the taint "+view.DrainTaint)
	} else if r.notReportedLately(node + reason) {
		r.nodeEvent(node, corev1.EventTypeWarning, reason, fmt.Sprintf("could not remove the taint %s: %v", view.DrainTaint, err))
	}
}
