package clusterapi

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/provider/internal/kube"
)

// A mark is the annotation that makes a Machine the first to go when its group shrinks. It does nothing by itself.

const (
	// markPrefix tells our marks from a person's, which we must not clear.
	markPrefix = "shardscaler/"
	// markDelay is the head start that marks get: the controller watches them and the size separately.
	markDelay = 500 * time.Millisecond

	parallelWrites = 16
	cachePoll      = 20 * time.Millisecond
	cacheTimeout   = 10 * time.Second
)

// newMark differs for each call, so that the call writes to every chosen Machine, and thus outdates earlier callers' writes.
func newMark() string { return markPrefix + rand.Text() }

func ourMark(mark string) bool { return strings.HasPrefix(mark, markPrefix) }

// markState is what the attempts of one call share.
type markState struct {
	mark string
	// written is true from the first write, and unseen from any write until the controller has had time to see it.
	written, unseen bool
}

// reconcileMarks returns nil if it finds the chosen Machines marked, for long enough, and no other machine. Otherwise it corrects the marks.
func (p *clusterAPI) reconcileMarks(ctx context.Context, m members, toDelete []*machine, marks *markState) error {
	key := p.key(markName)
	chosen := sets.New(toDelete...)
	wanted := func(one *machine) string {
		if chosen.Has(one) {
			return marks.mark
		}
		return ""
	}
	var writing errgroup.Group
	writing.SetLimit(parallelWrites)
	for _, one := range m.living() {
		if one.Annotations[key] != wanted(one) {
			marks.written, marks.unseen = true, true
			writing.Go(func() error { return p.writeMark(ctx, m.raw[one.Name], wanted(one)) })
		}
	}
	if err := writing.Wait(); err != nil || !marks.unseen {
		return err
	}
	// Our own watch is the only sign of what the controller's has been sent.
	marked := func(listed, now *machine) bool { return now == nil || now.Annotations[key] == wanted(listed) }
	if err := p.awaitMachines(ctx, m.living(), marked); err != nil {
		return stale("the watch of Machines has not shown their marks: %v", err)
	}
	time.Sleep(markDelay)
	marks.unseen = false
	return errMarksChanged
}

// writeMark is an update, not a patch, because roles made for Cluster Autoscaler allow only that. An empty mark clears.
func (p *clusterAPI) writeMark(ctx context.Context, raw *unstructured.Unstructured, mark string) (err error) {
	defer recovery.Into(&err) // The caller cannot, on this goroutine.
	path := []string{"metadata", "annotations", p.key(markName)}
	if mark == "" {
		unstructured.RemoveNestedField(raw.Object, path...)
	} else if err := unstructured.SetNestedField(raw.Object, mark, path...); err != nil {
		return err
	}
	body, err := raw.MarshalJSON()
	if err != nil {
		return err
	}
	request := locate(p.management.Put(), p.api, machineKind, raw.GetNamespace()).Name(raw.GetName())
	return kube.Write(ctx, request.SetHeader("Content-Type", "application/json").Body(body))
}

// awaitMachines waits until the cache has each machine as wanted. One that is not in it is nil.
func (p *clusterAPI) awaitMachines(ctx context.Context, machines []*machine, wanted func(listed, now *machine) bool) error {
	return wait.PollUntilContextTimeout(ctx, cachePoll, cacheTimeout, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(machines, func(listed *machine) bool {
			now, _ := p.machines.Get(listed.Namespace + "/" + listed.Name)
			return !wanted(listed, now)
		}), nil
	})
}
