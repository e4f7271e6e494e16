// Package provreq makes gangs of ProvisioningRequests, and their conditions of what package reserve decides.
// The classes, parameters, conditions and times are Cluster Autoscaler's, which Kueue relies on.
package provreq

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// The classes that are served.
const (
	CheckCapacity = "check-capacity.autoscaling.x-k8s.io"
	AtomicScaleUp = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
)

// lifetime is how long a request may wait, and how long one that has ended is kept.
const lifetime = 7 * 24 * time.Hour

var errNoTemplate = errors.New("does not exist")

// Served says whether a request is this autoscaler's to answer.
func Served(r *view.Request, o config.Requests) bool {
	switch instance := r.Parameters["processorInstance"]; {
	case r.Class == AtomicScaleUp:
		return o.ProcessorInstance == ""
	case instance == "": // Older clients put the instance in front of the class.
		return r.Class == o.ProcessorInstance+CheckCapacity
	default:
		return instance == o.ProcessorInstance && r.Class == CheckCapacity
	}
}

// Gangs returns one for each request that waits for room or has it booked.
func Gangs(v *view.View, o config.Requests) (gangs []demand.Gang) {
	var consumers map[types.NamespacedName][]*simulator.Pod
	retry := ledger.BackoffPolicy{Initial: max(o.InitialBackoff, time.Second), Max: max(o.MaxBackoff, time.Second), Reset: lifetime}
	for _, r := range v.Requests.All {
		if !Served(r, o) || !open(r, v.Now) {
			continue
		}
		sets, err := podSets(v, r)
		if err != nil {
			continue
		}
		if consumers == nil {
			consumers = consumersByRequest(v)
		}
		g := demand.Gang{
			Source: ledger.ProvisioningRequest, Name: r.Name, UID: r.UID, Created: r.Created,
			ExistingOnly: r.Class != AtomicScaleUp, BookedUntil: bookedUntil(r), Answered: answered(r), Retry: retry,
		}
		g.Pods, g.Members = subtract(sets, consumers[types.NamespacedName{Namespace: r.Object.GetNamespace(), Name: r.Object.GetName()}])
		gangs = append(gangs, g)
	}
	return gangs
}

// open is false for a request that has ended, whether or not its conditions say so yet.
func open(r *view.Request, now time.Time) bool {
	return !r.Deleting && !ended(r) && now.Before(cmp.Or(bookedUntil(r), expiry(r, now)))
}

func ended(r *view.Request) bool {
	return meta.IsStatusConditionTrue(r.Conditions, Failed) || meta.IsStatusConditionTrue(r.Conditions, BookingExpired)
}

// answered is false for a request that has only been told of a missing template.
func answered(r *view.Request) bool {
	c := meta.FindStatusCondition(r.Conditions, Provisioned)
	return c != nil && c.Reason != FailedToCreatePods
}

// expiry is when a request that is not provisioned fails. A manifest has no creation time, and counts as new.
func expiry(r *view.Request, now time.Time) time.Time { return cmp.Or(r.Created, now).Add(lifetime) }

// bookedUntil is zero unless the request is provisioned.
func bookedUntil(r *view.Request) time.Time {
	if c := meta.FindStatusCondition(r.Conditions, Provisioned); c != nil && c.Status == metav1.ConditionTrue {
		return c.LastTransitionTime.Add(reserve.BookingTime)
	}
	return time.Time{}
}

func podSets(v *view.View, r *view.Request) (sets []demand.PodSet, err error) {
	if r.Invalid != "" {
		return nil, errors.New(r.Invalid)
	}
	for _, set := range r.PodSets {
		switch template := v.Requests.Template(set.Template); {
		case template == nil:
			return nil, fmt.Errorf("PodTemplate %s %w", set.Template, errNoTemplate)
		case template.Invalid != "":
			return nil, fmt.Errorf("PodTemplate %s cannot be used: %s", set.Template, template.Invalid)
		default:
			sets = append(sets, demand.PodSet{Pod: template.Pod, Count: set.Count})
		}
	}
	return sets, nil
}

func consumersByRequest(v *view.View) map[types.NamespacedName][]*simulator.Pod {
	consumers := map[types.NamespacedName][]*simulator.Pod{}
	add := func(pods []*simulator.Pod) {
		for _, pod := range pods {
			if pod.Traits.Consumes != "" && !pod.Terminating() {
				request := types.NamespacedName{Namespace: pod.Namespace(), Name: pod.Traits.Consumes}
				consumers[request] = append(consumers[request], pod)
			}
		}
	}
	add(v.Cluster.Pending)
	for _, node := range v.Cluster.Nodes {
		if node.HasConsumers {
			add(node.Pods)
		}
	}
	return consumers
}

// subtract takes a request's bound pods off its pod sets, so that their room does not count twice. It also returns the pending ones.
//
// A pod does not say which set it is of, and admission may have added to it. It counts for the set that is nearest in size.
func subtract(sets []demand.PodSet, consumers []*simulator.Pod) (left []demand.PodSet, pending []*simulator.Pod) {
	for _, pod := range consumers {
		if pod.Node == "" {
			pending = append(pending, pod)
			continue
		}
		nearest := -1
		for i, set := range sets {
			if set.Count > 0 && (nearest < 0 || slices.Compare(distance(pod, set.Pod), distance(pod, sets[nearest].Pod)) < 0) {
				nearest = i
			}
		}
		if nearest >= 0 {
			sets[nearest].Count--
		}
	}
	return slices.DeleteFunc(sets, func(set demand.PodSet) bool { return set.Count == 0 }), pending
}

// distance orders templates by how unlike a pod they are: first in extended resources such as GPUs, then in size, then in anything else.
func distance(pod, template *simulator.Pod) []int64 {
	a, b := &pod.Shape.Requests, &template.Shape.Requests
	var devices, shape int64
	if !maps.Equal(a.Extended, b.Extended) {
		devices = 1
	}
	if pod.Shape != template.Shape {
		shape = 1
	}
	size := a.WeightedSize() - b.WeightedSize()
	return []int64{devices, max(size, -size), shape}
}
