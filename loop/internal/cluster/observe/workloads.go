package observe

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// workloads holds the PDBs and controllers, and their last published form.
type workloads struct {
	pdbs table[*view.PDB]
	// controllers has a table for each resource.
	controllers []*table[int32]
	deployments table[view.Deployment]
	podGroups   map[simulator.PodGroupKind]*podGroupTable
	published   view.Workloads
}

// deletionsKept bounds a table's memory. Forgetting a controller only makes a drain wait out its deadline.
const deletionsKept = 1024

// table holds one value for each object of a resource.
type table[T comparable] struct {
	rows    map[types.UID]T
	deleted []types.UID
	stale   bool
	// list is what sorted last returned.
	list []T
}

// sorted returns the values in a slice that is never changed.
func (t *table[T]) sorted(compare func(a, b T) int) []T {
	if t.stale {
		t.stale = false
		t.list = slices.SortedFunc(maps.Values(t.rows), compare)
	}
	return t.list
}

func (t *table[T]) set(r row[T]) bool {
	old, known := t.rows[r.uid]
	t.rows[r.uid] = r.value
	changed := !known || old != r.value
	t.stale = t.stale || changed
	return changed
}

func (t *table[T]) remove(uid types.UID) bool {
	delete(t.rows, uid)
	t.deleted = append(t.deleted[max(0, len(t.deleted)+1-deletionsKept):], uid)
	t.stale = true
	return true
}

func (t *table[T]) replace(rows []row[T]) bool {
	fresh := make(map[types.UID]T, len(rows))
	for _, r := range rows {
		fresh[r.uid] = r.value
	}
	for uid := range t.rows {
		if _, listed := fresh[uid]; !listed {
			t.remove(uid)
		}
	}
	t.rows, t.stale = fresh, true
	return true
}

type row[T any] struct {
	uid   types.UID
	value T
}

func (w *workloads) publish() view.Workloads {
	if w.pdbs.stale {
		w.pdbs.stale = false
		w.published.PDBs = map[string][]*view.PDB{}
		byName := func(a, b *view.PDB) int { return cmp.Compare(a.Name, b.Name) }
		for _, pdb := range slices.SortedFunc(maps.Values(w.pdbs.rows), byName) {
			w.published.PDBs[pdb.Namespace] = append(w.published.PDBs[pdb.Namespace], pdb)
		}
	}
	if slices.ContainsFunc(w.controllers, func(t *table[int32]) bool { return t.stale }) {
		w.published.Replicas = make(map[types.UID]int32, len(w.published.Replicas))
		w.published.Deleted = nil
		for _, controllers := range w.controllers {
			controllers.stale = false
			maps.Copy(w.published.Replicas, controllers.rows)
			w.published.Deleted = append(w.published.Deleted, controllers.deleted...)
		}
	}
	if w.deployments.stale {
		w.deployments.stale = false
		w.published.Deployments = deploymentsByName(&w.deployments)
	}
	w.publishPodGroups()
	return w.published
}

func (o *Observer) workloadWatches() []watcher {
	apps, core := o.client.AppsV1().RESTClient(), o.client.CoreV1().RESTClient()
	pdbs := tableHandlers(&o.workloads.pdbs, newPDB)
	pdbs.standIn = standInPDB
	return []watcher{
		newWatch(o, allNamespaces(o.client.PolicyV1().RESTClient(), "poddisruptionbudgets"), pdbs),
		controllerWatch(o, apps, "replicasets", func(s *appsv1.ReplicaSet) int32 { return ptr.Deref(s.Spec.Replicas, 1) }),
		controllerWatch(o, core, "replicationcontrollers",
			func(c *corev1.ReplicationController) int32 { return ptr.Deref(c.Spec.Replicas, 1) }),
		controllerWatch(o, apps, "statefulsets", func(s *appsv1.StatefulSet) int32 { return ptr.Deref(s.Spec.Replicas, 1) }),
		controllerWatch(o, o.client.BatchV1().RESTClient(), "jobs", jobPods),
	}
}

var jobEndings = []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}

// jobPods returns how many pods a Job still wants at once.
func jobPods(job *batchv1.Job) int32 {
	over := func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && slices.Contains(jobEndings, c.Type)
	}
	if ptr.Deref(job.Spec.Suspend, false) || slices.ContainsFunc(job.Status.Conditions, over) {
		return 0
	}
	pods := ptr.Deref(job.Spec.Parallelism, 1)
	if completions := job.Spec.Completions; completions != nil {
		pods = min(pods, max(0, *completions-job.Status.Succeeded))
	}
	return pods
}

func newPDB(pdb *policyv1.PodDisruptionBudget) *view.PDB {
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	if err != nil {
		selector = labels.Nothing() // As the Eviction API has it.
	}
	compact := &view.PDB{
		Namespace: pdb.Namespace, Name: pdb.Name, Selector: selector,
		ExemptsUnready: exemptsUnready(pdb), Required: int(pdb.Status.DesiredHealthy),
	}
	if least := pdb.Spec.MinAvailable; least == nil || least.Type == intstr.String {
		compact.Scale = int(pdb.Status.ExpectedPods)
	}
	if pdb.Status.ObservedGeneration >= pdb.Generation {
		compact.Allowed = int(pdb.Status.DisruptionsAllowed)
		compact.Met = pdb.Status.CurrentHealthy > 0 && pdb.Status.CurrentHealthy >= pdb.Status.DesiredHealthy
	}
	return compact
}

// exemptsUnready follows the Eviction API, which here trusts even a status that is behind the PDB's generation.
func exemptsUnready(pdb *policyv1.PodDisruptionBudget) bool {
	if ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow {
		return true
	}
	return pdb.Status.DesiredHealthy > 0 && pdb.Status.CurrentHealthy >= pdb.Status.DesiredHealthy
}

func controllerWatch[O Object](o *Observer, client cache.Getter, resource string, replicas func(O) int32) watcher {
	t := &table[int32]{}
	o.workloads.controllers = append(o.workloads.controllers, t)
	return newWatch(o, allNamespaces(client, resource), tableHandlers(t, replicas))
}

func tableHandlers[O Object, T comparable](t *table[T], convert func(O) T) handlers[O, row[T]] {
	return handlers[O, row[T]]{
		convert: func(object O) row[T] { return row[T]{object.GetUID(), convert(object)} },
		set:     func(_ O, r row[T]) bool { return t.set(r) },
		remove:  func(object O) bool { return t.remove(object.GetUID()) },
		replace: t.replace,
	}
}
