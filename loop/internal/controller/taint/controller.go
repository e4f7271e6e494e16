// Package taint is the only writer of our taints and of the cordon.
package taint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// watchDelay is how long a node is left alone after a write, for the watch to bring that back.
	watchDelay = 2 * time.Second
	// writeTimeout keeps a node whose updates hang from holding up the others for long.
	writeTimeout = 10 * time.Second
	// cleanupLimit is the limit for removing old soft taints when new ones are switched off.
	cleanupLimit = 10
)

// Options are the settings that the controller reads.
type Options struct {
	ScanInterval time.Duration
	// Cordon makes a draining node unschedulable as well.
	Cordon bool
	// SoftTaints is how many soft taints may be added or removed in one scan interval.
	SoftTaints int
	// Installation tells our taints from those of another shardscaler in the cluster.
	Installation string
}

// Controller writes taints. It serves one call of Run or RunLeftovers.
type Controller struct {
	Client  kubernetes.Interface
	Store   *ledger.Store
	Views   access.Views
	Report  *report.Reporter
	Options Options

	// written has the times of the writes that the watch has not brought back.
	written map[update]time.Time
	// softWrites has the times of the last scan interval's changes to soft taints.
	softWrites []time.Time
}

// Run keeps the taints on the held groups' nodes in line with the shared
// state. It is their only writer, so a taint that nothing calls for is removed,
// however it came to be there.
func (c *Controller) Run(ctx context.Context) {
	reconcile.Loop{
		Reconcile: c.reconcileHeld,
		Watches:   []*wake.Signal{c.Views.Changed()},
		Retry:     reconcile.Retry{Backoff: min(c.Options.ScanInterval, access.BusyInterval), Report: c.Report.Errors("api")},
	}.Run(ctx)
}

func (c *Controller) reconcileHeld(ctx context.Context) (requeueAfter time.Duration, err error) {
	v := c.Views.Latest()
	needed, err := recovery.Get(func() ([]update, error) { return c.heldNodeUpdates(v), nil })
	// In a large cluster whose nodes keep changing, listing the updates would otherwise take a tenth of a core.
	minPause := min(max(access.PollInterval, 40*time.Since(v.Now)), access.BusyInterval)
	defer wake.Sleep(ctx, minPause)
	requeueAfter = c.Options.ScanInterval
	// Churn wakes no reconcile, but a pod that comes to a draining node may call for the soft taint.
	if len(needed) > 0 || len(v.Drains().Entries) > 0 {
		requeueAfter = min(requeueAfter, access.BusyInterval)
	}
	return requeueAfter, errors.Join(err, c.writeAll(ctx, c.confirmed(ctx, needed, c.heldNodeUpdates)))
}

// confirmed keeps the updates that open a node to pods only if the shared state, once it has
// caught up, still calls for them. A taint may be a predecessor's, for a drain that we have not seen.
func (c *Controller) confirmed(ctx context.Context, needed []update, list func(*view.View) []update) []update {
	if !slices.ContainsFunc(needed, update.opensNode) {
		return needed
	}
	waiting, cancel := context.WithTimeout(ctx, watchDelay)
	defer cancel()
	still := map[update]bool{}
	if err := c.Store.CatchUp(waiting); err == nil {
		v := c.Views.Latest()
		for _, u := range list(v) {
			still[u] = true
		}
	} else if ctx.Err() == nil {
		c.Report.Error(ctx, "api", fmt.Errorf("lifting taints: %w", err))
	}
	return slices.DeleteFunc(slices.Clone(needed), func(u update) bool { return u.opensNode() && !still[u] })
}

func (c *Controller) writeAll(ctx context.Context, needed []update) error {
	written := map[update]time.Time{}
	var writing errgroup.Group
	writing.SetLimit(access.ParallelCalls)
	for _, u := range needed {
		if time.Since(c.written[u]) < watchDelay {
			written[u] = c.written[u]
		} else if !u.onlySoft() || c.allowSoftWrite() {
			written[u] = time.Now()
			writing.Go(func() error { return recovery.Do(func() error { return c.write(ctx, u) }) })
		}
	}
	c.written = written
	return writing.Wait()
}

// allowSoftWrite counts one write of a soft taint, unless the limit for this scan interval is reached.
func (c *Controller) allowSoftWrite() bool {
	c.softWrites = slices.DeleteFunc(c.softWrites, func(at time.Time) bool { return time.Since(at) >= c.Options.ScanInterval })
	if len(c.softWrites) >= cmp.Or(max(0, c.Options.SoftTaints), cleanupLimit) {
		return false
	}
	c.softWrites = append(c.softWrites, time.Now())
	return true
}

// write uses update rather than patch, which is all that some deployments allow on nodes.
func (c *Controller) write(ctx context.Context, u update) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	nodes := c.Client.CoreV1().Nodes()
	lifting := false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lifting = false
		node, err := nodes.Get(ctx, u.node.Name, metav1.GetOptions{})
		// Taints that the view did not show may be a successor's, for a drain that we have not seen.
		if err != nil || node.UID != u.node.UID || ourTaints(node.Spec.Taints) != ourTaints(u.node.Taints) {
			return err
		}
		lifting = ourTaints(node.Spec.Taints).draining && !u.want.draining
		c.setTaints(node, u.want, time.Now())
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if lifting {
		c.Report.Untainted(u.node.Name, err)
	}
	if err != nil {
		return fmt.Errorf("updating the taints of node %s: %w", u.node.Name, err)
	}
	return nil
}

func (c *Controller) setTaints(node *corev1.Node, want taintSet, now time.Time) {
	taint := func(key string, effect corev1.TaintEffect, wanted bool) {
		if !wanted {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
		} else if !view.HasTaint(node.Spec.Taints, key) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: strconv.FormatInt(now.Unix(), 10), Effect: effect})
		}
	}
	taint(view.DrainTaint, corev1.TaintEffectNoSchedule, want.draining)
	taint(view.EvacuationTaint, corev1.TaintEffectNoSchedule, want.evacuating)
	taint(view.UnneededTaint, corev1.TaintEffectPreferNoSchedule, want.unneeded)
	if want == (taintSet{}) {
		delete(node.Annotations, view.MarkedByAnnotation)
	} else {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, view.MarkedByAnnotation, c.Options.Installation)
	}

	switch ours := metav1.HasAnnotation(node.ObjectMeta, view.CordonAnnotation); {
	case want.draining && c.Options.Cordon && !node.Spec.Unschedulable:
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, view.CordonAnnotation, "true")
	case !want.draining && ours:
		node.Spec.Unschedulable = false
		delete(node.Annotations, view.CordonAnnotation)
	}
}
