package drainrule

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

const prefix = "cluster-autoscaler.kubernetes.io/"

var (
	interner simulator.Interner
	now      = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
)

type edit func(*corev1.Pod, *Rules)

// setUp returns a new pod of a ReplicaSet of two, and rules with the default options.
func setUp(edits ...edit) (*simulator.Pod, *Rules) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: "web", Labels: map[string]string{"app": "web"}, Annotations: map[string]string{}, CreationTimestamp: metav1.NewTime(now),
	}}
	rules := &Rules{
		Options: Options{Rules: config.Defaults().Rules, ExpendableBelow: -10, Cordon: true}, Now: now,
		Workloads: view.Workloads{PDBs: map[string][]*view.PDB{}, Replicas: map[types.UID]int32{"owner": 2}},
	}
	ownedBy("ReplicaSet")(pod, rules)
	for _, edit := range edits {
		edit(pod, rules)
	}
	return interner.Pod(pod), rules
}

func ownedBy(kind string) edit {
	return func(p *corev1.Pod, _ *Rules) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, UID: "owner", Controller: new(true)}}
	}
}

func ofGroup(apiVersion string) edit {
	return func(p *corev1.Pod, _ *Rules) { p.OwnerReferences[0].APIVersion = apiVersion }
}

func pinned(p *corev1.Pod, _ *Rules) {
	byName := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{"n"}}}}
	p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{byName}},
	}}
}

func emptyDir(medium corev1.StorageMedium) edit {
	return volume("scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}})
}

func annotation(key, value string) edit {
	return func(p *corev1.Pod, _ *Rules) { p.Annotations[prefix+key] = value }
}

func doNotDisrupt(value string) edit {
	return func(p *corev1.Pod, _ *Rules) { p.Annotations[simulator.DoNotDisruptAnnotation] = value }
}

func started(ago time.Duration) edit {
	return func(p *corev1.Pod, r *Rules) { p.Status.StartTime = new(metav1.NewTime(r.Now.Add(-ago))) }
}

func ended(ago time.Duration) edit {
	return func(p *corev1.Pod, _ *Rules) { p.DeletionTimestamp = new(metav1.NewTime(now.Add(-ago))) }
}

func priority(value int32) edit { return func(p *corev1.Pod, _ *Rules) { p.Spec.Priority = &value } }

func volume(name string, source corev1.VolumeSource) edit {
	return func(p *corev1.Pod, _ *Rules) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

func tolerating(key string) edit {
	return func(p *corev1.Pod, _ *Rules) {
		p.Spec.Tolerations = []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}
	}
}

func pdbIn(namespace, app string) edit {
	return func(_ *corev1.Pod, r *Rules) {
		r.Workloads.PDBs[namespace] = append(r.Workloads.PDBs[namespace], &view.PDB{Selector: labels.SelectorFromSet(labels.Set{"app": app})})
	}
}

func bare(p *corev1.Pod, _ *Rules)      { p.OwnerReferences = nil }
func mirror(p *corev1.Pod, _ *Rules)    { p.Annotations[corev1.MirrorPodAnnotationKey] = "" }
func system(p *corev1.Pod, _ *Rules)    { p.Namespace = "kube-system" }
func hourOld(_ *corev1.Pod, r *Rules)   { r.Now = now.Add(time.Hour) }
func orphaned(_ *corev1.Pod, r *Rules)  { r.Workloads.Replicas = nil }
func anyOwner(_ *corev1.Pod, r *Rules)  { r.SkipCustomControllers = false }
func needThree(_ *corev1.Pod, r *Rules) { r.MinReplicas = 3 }

func outcomeOf(set DrainSet) string {
	for outcome, pods := range map[string][]*simulator.Pod{"moved": set.Moved, "dropped": set.Dropped, "ending": set.Ending, "daemon": set.Daemons} {
		if len(pods) > 0 && set.Blocker == nil {
			return outcome
		}
	}
	if set.Blocker != nil {
		return set.Blocker.Reason.Code
	}
	return "ignored"
}

func TestRules(t *testing.T) {
	safe, unsafe := annotation("safe-to-evict", "true"), annotation("safe-to-evict", "false")
	scratch, kruise := emptyDir(corev1.StorageMediumDefault), ofGroup("apps.kruise.io/v1beta1")
	logs := volume("logs", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})
	pdb := pdbIn("default", "web")
	gang := func(p *corev1.Pod, _ *Rules) { p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{} }
	type edits = []edit
	for name, test := range map[string]struct {
		edits edits
		want  string
	}{
		"replica set":            {nil, "moved"},
		"replication controller": {edits{ownedBy("ReplicationController")}, "moved"},
		"stateful set":           {edits{ownedBy("StatefulSet")}, "moved"},
		"job":                    {edits{ownedBy("Job")}, "moved"},

		"mirror":              {edits{bare, mirror, unsafe}, "ignored"},
		"terminating":         {edits{bare, unsafe, ended(30 * time.Second)}, "ending"},
		"overdue":             {edits{bare, unsafe, ended(31 * time.Second)}, "ignored"},
		"daemon":              {edits{ownedBy("DaemonSet"), unsafe, logs, tolerating("")}, "daemon"},
		"annotated as daemon": {edits{bare, annotation("daemonset-pod", "true")}, "daemon"},
		"on completion":       {edits{bare, scratch, annotation("safe-to-evict", "on-completion")}, "ending"},

		"controller is gone":           {edits{orphaned}, reason.ControllerNotFound.Code},
		"gone, though safe":            {edits{orphaned, safe}, reason.ControllerNotFound.Code},
		"gone, but not looked for":     {edits{orphaned, anyOwner}, "moved"},
		"too few replicas":             {edits{needThree}, reason.MinReplicasReached.Code},
		"too few, but not looked for":  {edits{needThree, anyOwner}, "moved"},
		"just enough replicas":         {edits{func(_ *corev1.Pod, r *Rules) { r.MinReplicas = 2 }}, "moved"},
		"no controller":                {edits{bare, anyOwner}, reason.NotReplicated.Code},
		"no controller, but safe":      {edits{bare, safe}, "moved"},
		"custom controller":            {edits{ownedBy("Workflow")}, reason.NotReplicated.Code},
		"custom controller is trusted": {edits{ownedBy("Workflow"), orphaned, anyOwner}, "moved"},

		"a job of batch":               {edits{ownedBy("Job"), ofGroup("batch/v1"), orphaned, safe}, reason.ControllerNotFound.Code},
		"another group's job":          {edits{ownedBy("Job"), ofGroup("batch.volcano.sh/v1alpha1"), orphaned}, reason.NotReplicated.Code},
		"another's stateful set, safe": {edits{ownedBy("StatefulSet"), kruise, orphaned, safe}, "moved"},
		"another's replica set, safe":  {edits{ofGroup("example.com/v1"), needThree, safe}, "moved"},
		"OpenKruise's daemon set":      {edits{ownedBy("DaemonSet"), kruise}, "daemon"},
		"a daemon set that pins pods":  {edits{ownedBy("DaemonSet"), ofGroup("example.com/v1"), pinned}, "daemon"},
		"a daemon set only by name":    {edits{ownedBy("DaemonSet"), ofGroup("example.com/v1")}, reason.NotReplicated.Code},

		"system":                    {edits{system}, reason.SystemPod.Code},
		"system, with a PDB":        {edits{system, pdbIn("kube-system", "web")}, "moved"},
		"system, another's PDB":     {edits{system, pdb, pdbIn("kube-system", "dns")}, reason.SystemPod.Code},
		"system, but safe":          {edits{system, safe}, "moved"},
		"system, flag off":          {edits{system, func(_ *corev1.Pod, r *Rules) { r.SkipSystemPods = false }}, "moved"},
		"system, old":               {edits{system, hourOld}, "moved"},
		"system, old but not safe":  {edits{system, hourOld, unsafe}, reason.NotSafeToEvict.Code},
		"system, old but with data": {edits{system, hourOld, scratch}, reason.LocalStorage.Code},

		"not safe":           {edits{unsafe}, reason.NotSafeToEvict.Code},
		"not safe, as typed": {edits{annotation("safe-to-evict", " False\n")}, reason.NotSafeToEvict.Code},
		"nonsense":           {edits{bare, annotation("safe-to-evict", "perhaps")}, reason.NotReplicated.Code},

		"do not disrupt":             {edits{doNotDisrupt("true"), safe}, reason.PodDoNotDisrupt.Code},
		"do not disrupt, as typed":   {edits{doNotDisrupt(" Yes")}, reason.PodDoNotDisrupt.Code},
		"do not disrupt, expendable": {edits{doNotDisrupt("true"), priority(-11)}, reason.PodDoNotDisrupt.Code},
		"may be disrupted":           {edits{doNotDisrupt("False")}, "moved"},
		"protected for a while":      {edits{doNotDisrupt("30m"), hourOld, started(29 * time.Minute)}, reason.PodDoNotDisrupt.Code},
		"no longer protected":        {edits{doNotDisrupt("30m"), hourOld, started(30 * time.Minute)}, "moved"},
		"protected, and not started": {edits{doNotDisrupt("30m"), hourOld}, reason.PodDoNotDisrupt.Code},

		"empty dir":           {edits{scratch}, reason.LocalStorage.Code},
		"host path":           {edits{logs}, reason.LocalStorage.Code},
		"in memory":           {edits{emptyDir("Memory")}, "moved"},
		"in huge pages":       {edits{emptyDir("HugePages")}, "moved"},
		"of one size":         {edits{emptyDir("HugePages-1Gi")}, "moved"},
		"one volume exempt":   {edits{scratch, logs, annotation("safe-to-evict-local-volumes", "logs")}, reason.LocalStorage.Code},
		"both volumes exempt": {edits{scratch, logs, annotation("safe-to-evict-local-volumes", "logs, scratch")}, "moved"},
		"storage, but safe":   {edits{scratch, safe}, "moved"},
		"storage, flag off":   {edits{scratch, func(_ *corev1.Pod, r *Rules) { r.SkipLocalStorage = false }}, "moved"},

		"one PDB":               {edits{pdb, pdbIn("default", "api"), pdbIn("other", "web")}, "moved"},
		"two PDBs, though safe": {edits{pdb, pdb, safe}, reason.SeveralPDBs.Code},

		"tolerates everything": {edits{tolerating(""), safe}, "moved"},
		"not modelled":         {edits{gang, safe}, reason.UnmodelledPod.Code},

		"at the cutoff":           {edits{priority(-10)}, "moved"},
		"expendable":              {edits{priority(-11), bare, scratch, system, gang}, "dropped"},
		"expendable but not safe": {edits{priority(-11), unsafe}, reason.NotSafeToEvict.Code},
		"expendable, two PDBs":    {edits{priority(-11), pdb, pdb}, reason.SeveralPDBs.Code},
	} {
		pod, rules := setUp(test.edits...)
		if got := outcomeOf(rules.Classify([]*simulator.Pod{pod})); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestBlockedDrainSetStillListsEveryPod(t *testing.T) {
	first, rules := setUp(bare)
	second, _ := setUp(system)
	dropped, _ := setUp(priority(-11))
	set := rules.Classify([]*simulator.Pod{dropped, first, second})
	if len(set.Evicted()) != 3 || set.Blocker.Error() != "pod default/web has no controller that is known to replace it" {
		t.Errorf("%d pods to evict, blocked by: %v", len(set.Evicted()), set.Blocker)
	}
}

func TestLikeLabelsInAnotherNamespaceShareNoPDB(t *testing.T) {
	covered, rules := setUp(pdbIn("default", "web"))
	other, _ := setUp(system)
	if a, b := rules.PDBsOf(covered), rules.PDBsOf(other); len(a) != 1 || len(b) != 0 {
		t.Errorf("got %d and %d PDBs", len(a), len(b))
	}
}

func TestEvictsDaemon(t *testing.T) {
	for value, want := range map[string][2]bool{"": {false, true}, "True": {true, true}, "false": {false, false}, "perhaps": {false, true}} {
		pod, _ := setUp(annotation("enable-ds-eviction", value))
		if got := [2]bool{EvictsDaemon(pod, false), EvictsDaemon(pod, true)}; got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
}

func TestDisabled(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "True\n": true, "false": false, "": false} {
		for _, key := range []string{prefix + "scale-down-disabled", simulator.DoNotDisruptAnnotation} {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
			if Disabled(simulator.NewNode(node)) != want {
				t.Errorf("%s=%q: want %v", key, value, want)
			}
		}
	}
}
