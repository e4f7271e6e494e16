package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Notice is something that happened to a group at its provider.
type Notice struct {
	Kind    NoticeKind
	Count   int
	Node    string
	Message string
	// OfCall says that a purchase failed in the call to the provider, not afterwards in a machine.
	OfCall bool
	// Demanded is when the pod was made that a Requested purchase answers.
	Demanded time.Time
}

// NoticeKind is a kind of Notice. Those of failed purchases are also the reasons for a back-off.
type NoticeKind string

// The kinds of notice.
const (
	Requested      NoticeKind = "requested"
	Grown          NoticeKind = "grown"
	RevertFailed   NoticeKind = "revertFailed"
	TakenBack      NoticeKind = "takenBack"
	TakeBackFailed NoticeKind = "takeBackFailed"
	RemovalFailed  NoticeKind = "removalFailed"

	OutOfStock    NoticeKind = "outOfStock"
	ProviderError NoticeKind = "cloudProviderError"
	TimedOut      NoticeKind = ledger.TimedOut
)

var purchaseFailures = []NoticeKind{OutOfStock, ProviderError, TimedOut}

// FailedPurchase says whether nodes that were asked for will not come.
func (n Notice) FailedPurchase() bool { return slices.Contains(purchaseFailures, n.Kind) }

// noticeEvents has the event on the status ConfigMap for each kind of notice that gets one.
var noticeEvents = map[NoticeKind]struct{ eventType, reason, text string }{
	Grown:          {corev1.EventTypeNormal, "ScaledUpGroup", "Scaled up"},
	TakenBack:      {corev1.EventTypeNormal, "DeleteUnregistered", "Took back requests that did not become nodes"},
	RevertFailed:   {corev1.EventTypeWarning, "FailedToRevertScaleUp", "Could not take back requests"},
	TakeBackFailed: {corev1.EventTypeWarning, "DeleteUnregisteredFailed", "Could not take back machines"},
	OutOfStock:     {corev1.EventTypeWarning, "ScaleUpFailed", "Scale-up failed, backing off"},
	ProviderError:  {corev1.EventTypeWarning, "ScaleUpFailed", "Scale-up failed, backing off"},
	TimedOut:       {corev1.EventTypeWarning, "ScaleUpTimedOut", "Scale-up timed out, backing off"},
}

// Group reports what a group's controller has seen.
func (r *Reporter) Group(ctx context.Context, v *view.View, g *view.Group, notices []Notice) {
	for _, n := range notices {
		r.countNotice(v, g, n)
		if n.Kind == RemovalFailed {
			r.RemovalFailed(ctx, n.Node, n.Message)
		} else if event, has := noticeEvents[n.Kind]; has {
			if n.OfCall && event.reason == "ScaleUpFailed" {
				event.reason = "FailedToScaleUpGroup"
			}
			klog.FromContext(ctx).Info(event.text, "detail", n.Message)
			r.events.Eventf(r.status.Load(), event.eventType, event.reason, "%s: group %s: %s", event.text, g.ID, n.Message)
		}
	}
}

// Ordered reports purchases that were committed.
func (r *Reporter) Ordered(ctx context.Context, purchases []scaleup.Purchase) {
	for _, p := range purchases {
		g := p.Group
		r.scaling.ordered.Add(float64(p.Count))
		klog.FromContext(ctx).Info("Ordered nodes", "group", g.ID, "count", p.Count, "size", g.Wanted+p.Count, "pods", len(p.Pods))
		if len(p.Unlike) > 0 {
			r.Warn(ctx, "GroupsNotBalanced", errors.New(scaleup.DescribeUnlike(g.ID, p.Unlike)))
		}
		message := fmt.Sprintf("pod triggered scale-up: [{%s %d->%d (max: %d)}]", g.ID, g.Wanted, g.Wanted+p.Count, g.Max)
		for _, pod := range p.Pods {
			r.podEvent(pod, corev1.EventTypeNormal, "TriggeredScaleUp", message)
		}
	}
}

// Unserved reports demand for which nothing can be bought.
func (r *Reporter) Unserved(ctx context.Context, classes []scaleup.Unserved) {
	for _, class := range classes {
		if len(class.Headroom) > 0 {
			r.Warn(ctx, "HeadroomShort", fmt.Errorf("headroom cannot be bought for %s: %s", class.Rules, class.Reason))
		} else if r.notReportedLately(class.Reason) {
			klog.FromContext(ctx).Info("No node can be bought", "pods", len(class.Pods),
				"example", klog.KRef(class.Pods[0].Namespace(), class.Pods[0].Name), "reason", class.Reason)
		}
		message := "pod didn't trigger scale-up: " + class.Reason
		for _, pod := range class.Pods {
			r.podEvent(pod, corev1.EventTypeNormal, "NotTriggerScaleUp", message)
		}
	}
}

// OrderCancelled reports an order that nobody started.
func (r *Reporter) OrderCancelled(ctx context.Context, group string, count int) {
	r.scaling.cancelled.Add(float64(count))
	klog.FromContext(ctx).Info("Cancelled an order that nobody started", "group", group, "count", count)
}
