package simulator

import (
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Edit returns a cluster that starts as the snapshot is, for a simulation that outlasts a World. The snapshot does not change.
func (s *Snapshot) Edit() *Cluster {
	c := NewCluster()
	c.objects.objectStore = s.objects
	c.ReplaceDaemonSets(s.DaemonSets)
	for name, labels := range s.Namespaces {
		c.SetNamespace(name, labels)
	}
	for _, pod := range s.Pending {
		c.SetPod(pod)
	}
	for _, info := range s.Nodes {
		c.SetNode(info.Node)
		for _, pod := range info.Pods {
			c.SetPod(pod)
		}
	}
	return c
}

// Launch adds Ready nodes as a template describes them, with their per-node pods, CSI drivers and devices.
// Each name is also the node's UID and provider ID. The template is that of the snapshot given.
func (c *Cluster) Launch(t *NodeTemplate, from *Snapshot, names []string, now time.Time) {
	w := NewWorld(from.WithoutNodes())
	added := w.AddNode(t)
	pods := slices.Concat(w.daemons[t], staticPods(t.Static))
	drivers, devices := from.driversOf(t), t.Devices
	if t.Sample != "" {
		devices = from.Devices(t.Sample)
	}
	for _, name := range names {
		w.nodes.Edit(added).name = name
		node := w.nodes.At(added).asNode()
		node.ProviderID, node.UID = name, types.UID(name)
		node.Created, node.ReadySince = now, now
		node.Annotations = nil // They were the sample's own.
		c.SetNode(node)
		for _, model := range pods {
			pod := *model
			pod.Name, pod.Node, pod.Created = model.Name+"-"+name, name, now
			pod.UID = types.UID(pod.Namespace() + "/" + pod.Name)
			c.SetPod(&pod)
		}
		if drivers != nil {
			c.SetObject(&Object{objectKey{CSINode, "", name}, drivers})
		}
		for i, spec := range devices {
			spec.NodeName, spec.Pool.Name = &name, name+"/"+spec.Pool.Name
			slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: name + "-" + strconv.Itoa(i)}, Spec: spec}
			c.SetObject(&Object{objectKey{ResourceSlice, "", slice.Name}, newDeviceSlice(slice)})
		}
	}
}

// driversOf returns the CSINode of a node from the template, or nil if its sample has none.
func (s *Snapshot) driversOf(t *NodeTemplate) *csiNode {
	if t.Sample != "" {
		return getObject[*csiNode](s.objects, CSINode, "", t.Sample)
	}
	node := &csiNode{limits: map[string]int{}}
	for driver := range s.objects.all(CSIDriver) {
		node.limits[driver.name] = unlimited
	}
	maps.Copy(node.limits, t.AttachLimits)
	return node
}

// staticPods returns mirror pods that together request so much.
func staticPods(total Resources) (pods []*Pod) {
	requests := corev1.ResourceList{}
	for _, name := range total.Names() {
		requests[name] = *resource.NewQuantity(total.Get(name), resource.DecimalSI)
	}
	requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(total.MilliCPU, resource.DecimalSI)
	delete(requests, corev1.ResourcePods)
	interner := NewInterner()
	for i := range total.Pods {
		pods = append(pods, interner.Pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: metav1.NamespaceSystem, Name: "static-" + strconv.FormatInt(i, 10),
				Annotations: map[string]string{corev1.MirrorPodAnnotationKey: ""},
			},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		}))
		requests = nil
	}
	return pods
}
