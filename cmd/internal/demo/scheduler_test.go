package demo

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestScheduler(t *testing.T) {
	taint := func(effect corev1.TaintEffect) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "key", Effect: effect}} }
	}
	cordon := func(n *corev1.Node) { n.Spec.Unschedulable = true }
	small := func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("500m") }
	nothing := func(*corev1.Node) {}
	for name, test := range map[string]struct {
		busy, empty func(*corev1.Node)
		want        string
	}{
		"emptiest":           {nothing, nothing, "empty"},
		"cordon":             {nothing, cordon, "busy"},
		"taint":              {nothing, taint(corev1.TaintEffectNoSchedule), "busy"},
		"soft taint":         {nothing, taint(corev1.TaintEffectPreferNoSchedule), "busy"},
		"soft taint or none": {cordon, taint(corev1.TaintEffectPreferNoSchedule), "empty"},
		"selector":           {nothing, func(n *corev1.Node) { n.Labels = nil }, "busy"},
		"no room":            {small, small, ""},
	} {
		t.Run(name, func(t *testing.T) {
			busy, empty := webNode("busy"), webNode("empty")
			test.busy(&busy)
			test.empty(&empty)
			c := newCluster(cloudConfig())
			pods := c.client.CoreV1().Pods(podNamespace)
			set := web.replicaSet()
			set.UID = "web"
			resident := newPod(set)
			resident.Name, resident.Spec.NodeName = "resident", busy.Name
			pod, err := pods.Create(t.Context(), newPod(set), metav1.CreateOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if err := c.scheduler.schedule(t.Context(), []corev1.Pod{*resident, *pod}, []corev1.Node{busy, empty}); err != nil {
				t.Fatal(err)
			}
			if pod, err = pods.Get(t.Context(), pod.Name, metav1.GetOptions{}); err != nil {
				t.Fatal(err)
			}
			if marked := c.scheduler.interner.Pod(pod).Unschedulable; pod.Spec.NodeName != test.want || marked != (test.want == "") {
				t.Errorf("got node %q and Unschedulable %t, want node %q", pod.Spec.NodeName, marked, test.want)
			}
		})
	}
}

func webNode(name string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{poolLabel: web.name}},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
		}},
	}
}
