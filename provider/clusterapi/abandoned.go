package clusterapi

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/recovery"
)

// A mark is abandoned when no lower size follows it. Its node takes pods again, and the next
// person or autoscaler to shrink the group would lose that node in place of the one they drained.

const (
	sweepEvery   = 2 * time.Second
	clearTimeout = 30 * time.Second
)

// sweepMarks clears, until ctx ends, the marks that a crashed or unanswered call has left. Until the settle time
// is over, that call's size may still land. Every replica sweeps, since the group may have no holder that acts.
func (p *clusterAPI) sweepMarks(ctx context.Context, settleTime time.Duration) {
	var firstSeen map[string]time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		before := firstSeen
		firstSeen = map[string]time.Time{}
		for _, g := range p.admitted() {
			m := p.cachedMembers(g)
			overdue := sets.New[string]()
			for _, one := range m.living() {
				mark := one.Annotations[p.key(markName)]
				if !ourMark(mark) {
					continue
				}
				since, seen := before[mark]
				if !seen {
					since = time.Now()
				}
				firstSeen[mark] = since
				if time.Since(since) >= settleTime {
					overdue.Insert(mark)
				}
			}
			if overdue.Len() > 0 && g.Spec.Replicas != nil && m.size(g) <= *g.Spec.Replicas {
				p.clearMarks(ctx, g.id(), overdue)
			}
		}
	}, sweepEvery)
}

// clearMarks takes marks whose calls can no longer change the size. What it fails to clear is left to a later sweep.
func (p *clusterAPI) clearMarks(ctx context.Context, id string, marks sets.Set[string]) {
	request, cancel := context.WithTimeout(ctx, clearTimeout)
	defer cancel()
	if err := p.tryToClear(request, id, marks); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot clear an abandoned annotation from a Machine", "group", id, "annotation",
			p.key(markName))
	}
}

// tryToClear leaves the marks while the group has machines to lose, since the controller is about to
// choose by them. A later removal writes to its chosen Machines anew, so a write from here cannot undo its marks.
func (p *clusterAPI) tryToClear(ctx context.Context, id string, marks sets.Set[string]) (err error) {
	defer recovery.Into(&err) // The sweep has no caller that could.
	g, err := p.fetchGroup(ctx, id)
	if err != nil {
		return err
	}
	m, err := p.fetchMembers(ctx, g)
	if err != nil || m.size(g) > *g.Spec.Replicas {
		return err
	}
	for _, one := range m.living() {
		if marks.Has(one.Annotations[p.key(markName)]) {
			err = errors.Join(err, p.writeMark(ctx, m.raw[one.Name], ""))
		}
	}
	return err
}
