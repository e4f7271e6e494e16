package clusterapi

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/provider/internal/tags"
)

// capacityPrefix begins the annotations that describe a group's new nodes.
const capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"

const defaultMaxPods = 110

// template builds the node template for a group's next node. Annotations win over what the infrastructure provider says.
type template struct {
	group          *group
	infrastructure infrastructure
	// faults are the annotations, or parts of them, that were left out.
	faults []error
}

func (t *template) annotation(name string) string {
	return strings.TrimSpace(t.group.Annotations[capacityPrefix+name])
}

func (t *template) reject(name, text, problem string) {
	t.faults = append(t.faults, fmt.Errorf("%s%s has %q: %s", capacityPrefix, name, text, problem))
}

// rejectUnread reports the annotations that have no effect, whatever their values.
func (t *template) rejectUnread() {
	read := []string{"cpu", "memory", "ephemeral-disk", "maxPods", "gpu-type", "gpu-count", "dra-driver", "csi-driver", "labels", "taints"}
	for _, key := range slices.Sorted(maps.Keys(t.group.Annotations)) {
		if name, ours := strings.CutPrefix(key, capacityPrefix); ours && !slices.Contains(read, name) {
			t.faults = append(t.faults, fmt.Errorf("%s is not read: want one of %s", key, strings.Join(read, ", ")))
		}
	}
	count := t.annotation("gpu-count")
	if count != "" && count != "0" && t.annotation("gpu-type") == "" && t.annotation("dra-driver") == "" {
		t.reject("gpu-count", count, "it needs gpu-type or dra-driver")
	}
}

// node is nil unless CPU and memory are known.
func (t *template) node(architecture string) *corev1.Node {
	node := &corev1.Node{}
	node.Labels = t.labels(architecture)
	node.Spec.Taints = t.taints()
	node.Status.Capacity = t.capacity()
	if node.Status.Capacity.Cpu().IsZero() || node.Status.Capacity.Memory().IsZero() {
		return nil
	}
	node.Status.Allocatable = node.Status.Capacity
	return node
}

func (t *template) capacity() corev1.ResourceList {
	capacity := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)}
	maps.Copy(capacity, t.infrastructure.Status.Capacity)
	override := func(name string, kind corev1.ResourceName) {
		switch amount, err := tags.Quantity(cmp.Or(t.annotation(name), "0")); {
		case err != nil:
			t.reject(name, t.annotation(name), err.Error())
		case !amount.IsZero():
			capacity[kind] = amount
		}
	}
	override("cpu", corev1.ResourceCPU)
	override("memory", corev1.ResourceMemory)
	override("ephemeral-disk", corev1.ResourceEphemeralStorage)
	override("maxPods", corev1.ResourcePods)
	if gpu := t.annotation("gpu-type"); len(validation.IsQualifiedName(gpu)) == 0 {
		override("gpu-count", corev1.ResourceName(gpu))
	} else if gpu != "" {
		t.reject("gpu-type", gpu, "want a resource's name, such as nvidia.com/gpu")
	}
	return capacity
}

func (t *template) labels(architecture string) map[string]string {
	info := t.infrastructure.Status.NodeInfo
	labels := map[string]string{
		corev1.LabelArchStable: cmp.Or(info.Architecture, architecture),
		corev1.LabelOSStable:   cmp.Or(info.OperatingSystem, "linux"),
	}
	maps.Copy(labels, t.syncedLabels())
	for entry := range entries(t.annotation("labels")) {
		if key, value, paired := cutPair(entry, "="); paired && validPair(key, value) {
			labels[key] = value
		} else {
			t.reject("labels", entry, "want key=value")
		}
	}
	return labels
}

// syncedLabels are those that Cluster API keeps up to date on the group's existing Nodes too.
func (t *template) syncedLabels() map[string]string {
	labels := map[string]string{}
	spec := t.group.Spec.Template
	for _, source := range []labelled{spec.Machine, spec.Spec.Node} {
		for key, value := range source.Labels {
			if reachesNode(key) {
				labels[key] = value
			}
		}
	}
	return labels
}

// reachesNode says whether Cluster API copies a Machine's label to its Node, unless it is told to copy more.
func reachesNode(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	within := func(parent string) bool { return strings.HasSuffix("."+domain, "."+parent) }
	return domain == "node-role.kubernetes.io" || within("node-restriction.kubernetes.io") || within("node.cluster.x-k8s.io")
}

func validPair(key, value string) bool {
	return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
}

var effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

func (t *template) taints() []corev1.Taint {
	taints := slices.Clone(t.group.Spec.Template.Spec.Taints)
	for entry := range entries(t.annotation("taints")) {
		pair, effect, _ := cutPair(entry, ":")
		key, value, _ := cutPair(pair, "=")
		taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
		if validPair(key, value) && slices.Contains(effects, taint.Effect) {
			taints = append(slices.DeleteFunc(taints, func(old corev1.Taint) bool { return taint.MatchTaint(&old) }), taint)
		} else {
			t.reject("taints", entry, "want key=value:Effect, with NoSchedule, PreferNoSchedule or NoExecute")
		}
	}
	return taints
}

// devices have the one attribute that Cluster Autoscaler gives them, which users' device classes may select.
func (t *template) devices() []resourcev1.ResourceSliceSpec {
	driver, text := t.annotation("dra-driver"), t.annotation("gpu-count")
	if driver == "" {
		return nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > resourcev1.ResourceSliceMaxDevices {
		t.reject("gpu-count", text, fmt.Sprintf("want from 1 to %d devices of %s", resourcev1.ResourceSliceMaxDevices, driver))
		return nil
	}
	slice := resourcev1.ResourceSliceSpec{Driver: driver, Pool: resourcev1.ResourcePool{ResourceSliceCount: 1}}
	for i := range count {
		attributes := map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"type": {StringValue: new("gpu")}}
		slice.Devices = append(slice.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i), Attributes: attributes})
	}
	return []resourcev1.ResourceSliceSpec{slice}
}

// attachLimits leaves out a limit of zero, which means none.
func (t *template) attachLimits() map[string]int {
	limits := map[string]int{}
	for entry := range entries(t.annotation("csi-driver")) {
		driver, text, _ := cutPair(entry, "=")
		if limit, err := strconv.Atoi(text); err != nil || limit < 0 || driver == "" {
			t.reject("csi-driver", entry, "want driver=limit")
		} else if limit > 0 {
			limits[driver] = limit
		}
	}
	return limits
}

// entries yields the parts of a comma-separated list, trimmed, but for empty ones.
func entries(list string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for entry := range strings.SplitSeq(list, ",") {
			entry = strings.TrimSpace(entry)
			if entry != "" && !yield(entry) {
				return
			}
		}
	}
}

// cutPair is strings.Cut with both sides trimmed.
func cutPair(text, separator string) (before, after string, found bool) {
	before, after, found = strings.Cut(text, separator)
	return strings.TrimSpace(before), strings.TrimSpace(after), found
}
