//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/controlplane"
	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
)

var gangScheduling = controlplane.Features{Gates: "GenericWorkload=true,TopologyAwareWorkloadScheduling=true", APIs: "scheduling.k8s.io/v1beta1=true"}

// podGroup makes one of Kubernetes' own, for the app of its name. Edit may be nil.
func (s *story) podGroup(name string, minCount int32, edit func(*schedulingv1beta1.PodGroupSpec)) podOption {
	s.t.Helper()
	group := &schedulingv1beta1.PodGroup{ObjectMeta: metav1.ObjectMeta{Name: name}}
	group.Spec.SchedulingPolicy.Gang = &schedulingv1beta1.GangSchedulingPolicy{MinCount: minCount}
	if edit != nil {
		edit(&group.Spec)
	}
	_, err := s.Client.SchedulingV1beta1().PodGroups(s.Namespace).Create(s.ctx, group, metav1.CreateOptions{})
	expect.NoError(s.t, err)
	return func(p *corev1.PodTemplateSpec) {
		p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &name}
	}
}

func inOneZone(spec *schedulingv1beta1.PodGroupSpec) {
	spec.SchedulingConstraints = &schedulingv1beta1.PodGroupSchedulingConstraints{
		Topology: []schedulingv1beta1.TopologyConstraint{{Key: corev1.LabelTopologyZone}},
	}
}

func disruptedTogether(spec *schedulingv1beta1.PodGroupSpec) {
	spec.DisruptionMode = &schedulingv1beta1.DisruptionMode{All: &schedulingv1beta1.AllDisruptionMode{}}
}

// The gangs share one control plane, each with a pool of its own.
func TestNativeGangsWithTheRealScheduler(t *testing.T) {
	s := newStoryOn(t, harness.NewWith(t, gangScheduling),
		group("small", ownShard, maxSize(5)),
		group("span-a", ownShard, inPool("span"), maxSize(2)), group("span-b", ownShard, inPool("span"), maxSize(2)),
		group("zoned-a", inPool("zoned"), zone("a"), maxSize(2), startingWith(1), minSize(1)), group("zoned-b", inPool("zoned"), zone("b"), maxSize(4)),
		group("elastic", maxSize(3)),
		group("whole", startingWith(2)), group("single", startingWith(2)),
	)
	small := cpu("200m")
	s.place(1, app("whole", small, onPool("whole"), s.podGroup("whole", 2, disruptedTogether)), "whole")
	s.place(1, app("single", small, onPool("single"), s.podGroup("single", 2, nil)), "single")
	s.start(3, briskScaleDown)

	s.deploy(8, app("large", wholeNode, onPool("small"), s.podGroup("large", 8, nil)))
	s.deploy(3, app("span", wholeNode, onPool("span"), s.podGroup("span", 4, nil)))
	s.deploy(3, app("zoned", wholeNode, onPool("zoned"), s.podGroup("zoned", 3, inOneZone)))
	s.deploy(6, app("elastic", wholeNode, onPool("elastic"), s.podGroup("elastic", 2, nil)))
	s.settles(
		pending("large").is(8), bought("small").is(0), bought("span-*").is(0),
		running("zoned").is(3), bought("zoned-a").is(0), bought("zoned-b").is(3),
		running("elastic").is(3), bought("elastic").is(3),
		running("single").is(2), removed("single").is(1),
		ended("whole").is(0), everMarked("whole").is(0),
	)
	s.until(event("NotTriggerScaleUp", "3 of 8 pods would have no room"))

	s.scale("span", 4)
	s.scale("zoned", 6) // Only zone b may have the new members, and it has room for one.
	s.settles(running("span").is(4), bought("span-*").is(4), running("zoned").is(4), bought("zoned-a").is(0), bought("zoned-b").is(4))
}
