package view

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/simulator"
)

// Workloads is what is known of the objects that stand behind pods.
type Workloads struct {
	// PDBs holds each namespace's PodDisruptionBudgets, sorted by name.
	PDBs map[string][]*PDB
	// Replicas has an entry for each built-in controller: how many pods it wants.
	Replicas map[types.UID]int32
	// Deleted has the built-in controllers that were lately seen to go, in no order.
	Deleted []types.UID
	// Deployments is nil until they have been read, which happens only while a group has the option surge.
	Deployments map[types.NamespacedName]Deployment
	PodGroups   map[simulator.PodGroupKind]PodGroups
	// BelowMinimum has the PodGroups that allow evictions, but have too few members left for a replacement pod to be scheduled. Build fills it in.
	BelowMinimum map[*PodGroup]bool

	pdbIndexes *pdbIndexes
}

// PDB is a PodDisruptionBudget.
type PDB struct {
	Namespace, Name string
	Selector        labels.Selector
	// Allowed is how many pods may be evicted now.
	Allowed int
	// ExemptsUnready means that pods which are not Ready may be evicted besides.
	ExemptsUnready bool
	// Required is how many pods must be Ready, and Met says that so many are.
	Required int
	Met      bool
	// Scale is the sum of replicas that Required was derived from. It is zero if minAvailable is a number.
	Scale int
}

// PDBsOf returns the PDBs that cover a pod, sorted by name. For many pods, a PDBLookup is quicker.
func (w Workloads) PDBsOf(pod *simulator.Pod) []*PDB { return new(PDBLookup).Covering(&w, pod) }

// OwnerPods is the pods of one controller.
type OwnerPods struct {
	// Count leaves out terminating and surged pods, as the controller does. Ready is a part of it.
	Count, Ready, Surged int
	// Newest is when the youngest was made, and NewestPending the youngest of the unbound ones, or zero.
	Newest, NewestPending time.Time
	// Example is a terminating one if there is any, as the next pod made will be most like that.
	Example *simulator.Pod
}

func (o OwnerPods) with(pod *simulator.Pod) OwnerPods {
	if o.Example == nil || betterExample(pod, o.Example) {
		o.Example = pod
	}
	if pod.Terminating() {
		return o
	}
	if pod.Traits.Surged {
		o.Surged++
		return o
	}
	o.Count++
	if pod.Node != "" && pod.Health == simulator.Healthy {
		o.Ready++
	}
	if pod.Created.After(o.Newest) {
		o.Newest = pod.Created
	}
	if pod.Node == "" && pod.Created.After(o.NewestPending) {
		o.NewestPending = pod.Created
	}
	return o
}

// betterExample breaks ties by node and name, since a controller's pods come in no order.
func betterExample(a, b *simulator.Pod) bool {
	if a.Terminating() != b.Terminating() {
		return a.Terminating()
	}
	return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Name, b.Name)) > 0
}

// lazyOwners is filled in as controllers are asked for.
type lazyOwners struct {
	mu    sync.Mutex
	pods  map[types.UID][]*simulator.Pod
	known map[types.UID]OwnerPods
}

// Owner returns a controller's pods. The first call for each visits them.
func (v *View) Owner(uid types.UID) OwnerPods {
	owners := &v.owners
	owners.mu.Lock()
	defer owners.mu.Unlock()
	if owners.known == nil {
		owners.pods, owners.known = v.Cluster.PodsByOwner(), map[types.UID]OwnerPods{}
	}
	sum, known := owners.known[uid]
	if !known {
		for _, pod := range owners.pods[uid] {
			sum = sum.with(pod)
		}
		owners.known[uid] = sum
	}
	return sum
}

// ExpectedReplicas returns how many pods a controller that had so many should have again
// after a drain. That is fewer if it has been scaled in or deleted meanwhile.
// Mere absence proves nothing: the controller may be a custom one, or newer than its watch.
func (v *View) ExpectedReplicas(owner types.UID, had int) int {
	if wanted, known := v.Workloads.Replicas[owner]; known {
		return min(had, int(wanted))
	}
	if slices.Contains(v.Workloads.Deleted, owner) {
		return 0
	}
	return had
}
