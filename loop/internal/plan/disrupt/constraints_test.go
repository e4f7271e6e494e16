package disrupt

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const host, zoneLabel = corev1.LabelHostname, corev1.LabelTopologyZone

// addIn makes an empty node in a zone, which is a topology domain of its own too.
func (c *cluster) addIn(group, zone string) string {
	c.record(group).Description.Template.Labels[zoneLabel] = zone
	name := c.add(group, 0)
	c.editNode(name, func(n *simulator.Node) {
		n.Labels = maps.Clone(n.Labels)
		n.Labels[host] = name
	})
	return name
}

// fill makes a node that stays, with so many cores free.
func (c *cluster) fill(group, zone string, free int) string {
	name := c.addIn(group, zone)
	c.pod(name, 10-free, app("filler"), safeToEvict("false"))
	return name
}

// app gives a pod a label and a controller of its own.
func app(name string) podEdit {
	return func(p *corev1.Pod) {
		p.Labels["app"], p.OwnerReferences[0].UID = name, types.UID(name)
	}
}

func memory(gibibytes int) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests["memory"] = *resource.NewQuantity(int64(gibibytes)<<30, resource.BinarySI)
	}
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func near(app, topologyKey string) podEdit {
	return func(p *corev1.Pod) {
		term := corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: selecting(app)}
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	}
}

func tolerant(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func apart(topologyKey string) podEdit {
	return func(p *corev1.Pod) {
		term := corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: selecting("web")}
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	}
}

func spreadOver(topologyKey string) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selecting("web")},
		}
	}
}

func (c *cluster) pods(count int, node string, size int, edits ...podEdit) (made []*simulator.Pod) {
	for range count {
		made = append(made, c.pod(node, size, edits...))
	}
	return made
}

// evicting admits the drains that are due, takes them to their second phase, and returns the first.
func (c *cluster) evicting() ledger.Drain {
	c.Helper()
	c.passAfterTimers()
	if len(c.shared.Drains.Entries) == 0 {
		c.Fatalf("no drain was admitted: %v", c.pass().Kept)
	}
	for i := range c.shared.Drains.Entries {
		c.shared.Drains.Entries[i].Phase = ledger.Evicting
	}
	return c.shared.Drains.Entries[0]
}

// recreate deletes a pod, and returns its replacement, which the scheduler has not tried yet.
func (c *cluster) recreate(pod *simulator.Pod) *simulator.Pod {
	c.delete(pod)
	next := replacementPodOf(pod)
	next.Name, next.Created = c.name("web"), c.now.Truncate(time.Second)
	next.UID = types.UID(next.Name)
	c.objects.SetPod(next)
	return next
}

func unschedulable(p *simulator.Pod) { p.Unschedulable = true }
