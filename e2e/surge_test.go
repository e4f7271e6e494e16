//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestSurgeMovesPodsThatNoEvictionCouldAndLeavesTheirDeploymentsAlone(t *testing.T) {
	groups := []string{"one", "none-unavailable", "all-available", "unguarded", "slow", "stuck", "recreates"}
	s := newStory(t, append(ownGroups(groups), group("room", ownShard, startingWith(1), minSize(1)))...)
	asApplied := func(*appsv1.Deployment) {}
	s.deployOn("one", 1, asApplied)
	s.guard("one", policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(1))})
	s.deployOn("none-unavailable", 2, asApplied)
	s.budget("none-unavailable", 0)
	s.deployOn("all-available", 1, asApplied)
	s.guard("all-available", policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromString("100%"))})
	s.deployOn("unguarded", 1, asApplied)
	s.deployOn("slow", 1, func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 10 })
	s.deployWithoutReplacements("stuck")
	s.deployOn("recreates", 1, func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType })
	s.budget("recreates", 0)
	for _, name := range groups {
		s.cordon(name, true) // So that no pod moves twice.
	}
	s.start(3, briskScaleDown, shortLeases, "--surge", "--max-drain-parallelism=8")

	s.until(detached("slow").is(1))
	s.kill(s.holderOf("slow"))
	s.until(event("SurgeUndone", ""), event("SurgeStarted", ""))
	s.settles(removed("*").is(5), size("stuck").is(1), size("recreates").is(1), bought("*").is(0), running("*").is(8), detached("*").is(0),
		evicted("*").is(6), created("*").is(14), ended("stuck").is(0), everTainted("recreates", drainTaint).is(0))
	for _, name := range groups[:5] {
		s.until(inOrder(readyOn("room", name), evicted(name)))
	}
	for _, name := range groups {
		stored := expect.Must(s.Client.AppsV1().Deployments(s.Namespace).Get(s.ctx, name, metav1.GetOptions{}))
		expect.Equal(t, "the generation of "+name, stored.Generation, 1)
		s.until(available(name))
	}
}

func ownGroups(names []string) (groups []sim.GroupConfig) {
	for _, name := range names {
		groups = append(groups, group(name, ownShard, startingWith(1)))
	}
	return groups
}

// deployOn makes a Deployment whose pods start on the group of the same name, and may move anywhere.
func (s *story) deployOn(name string, replicas int32, edit func(*appsv1.Deployment)) {
	s.t.Helper()
	s.cordon("*", true)
	s.cordon(name, false)
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: selecting(name), Template: app(name, cpu("200m"))},
	}
	edit(deployment)
	expect.Must(s.Client.AppsV1().Deployments(s.Namespace).Create(s.ctx, deployment, metav1.CreateOptions{}))
	s.until(running(name).is(int(replicas)), everOn(name, name).is(int(replicas)))
	s.cordon("room", false)
}

func (s *story) cordon(groups string, cordoned bool) {
	s.t.Helper()
	for _, node := range s.nodesOf(groups) {
		s.editNode(node, func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
	}
}

func (s *story) guard(app string, spec policyv1.PodDisruptionBudgetSpec) {
	s.t.Helper()
	spec.Selector = selecting(app)
	pdb := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: app}, Spec: spec}
	expect.Must(s.Client.PolicyV1().PodDisruptionBudgets(s.Namespace).Create(s.ctx, pdb, metav1.CreateOptions{}))
}

// deployWithoutReplacements deletes the app's PriorityClass once its pod runs, so that admission refuses any other.
func (s *story) deployWithoutReplacements(name string) {
	s.t.Helper()
	classes, class := s.Client.SchedulingV1().PriorityClasses(), s.Namespace+"-"+name
	expect.Must(classes.Create(s.ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: class}}, metav1.CreateOptions{}))
	s.deployOn(name, 1, func(d *appsv1.Deployment) {
		d.Spec.ProgressDeadlineSeconds, d.Spec.Template.Spec.PriorityClassName = new(int32(3)), class
	})
	expect.NoError(s.t, classes.Delete(s.ctx, class, metav1.DeleteOptions{}))
}

func detached(apps string) measure {
	return podsThat("detached", apps, func(p *corev1.Pod) bool { return metav1.HasLabel(p.ObjectMeta, simulator.SurgedLabel) })
}

func readyOn(group, apps string) happening {
	return toPods("Ready on "+group, apps, func(e entry[*corev1.Pod]) bool {
		return matches("sim-"+group+"-*", e.object.Spec.NodeName) && e.object.Status.Phase == corev1.PodRunning
	})
}

// available is true when a Deployment's controller counts all its replicas, and no more.
func available(name string) fact {
	return func(s *story) error {
		d, err := s.Client.AppsV1().Deployments(s.Namespace).Get(s.ctx, name, metav1.GetOptions{})
		if err == nil && (d.Status.Replicas != *d.Spec.Replicas || d.Status.AvailableReplicas != *d.Spec.Replicas) {
			return fmt.Errorf("%s has %d pods, and %d available", name, d.Status.Replicas, d.Status.AvailableReplicas)
		}
		return err
	}
}
