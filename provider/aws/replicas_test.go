package aws

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

// startReplicas runs whole replicas on the stub and the in-memory API, until the test ends.
func startReplicas(t *testing.T, s *stub, count int) kubernetes.Interface {
	server := memapi.New()
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
		server.Close()
		time.Sleep(time.Hour) // An event that is being retried outlives its replica.
	})
	for i := range count {
		options := config.Defaults()
		options.Election.Name, options.Election.Namespace = fmt.Sprint("replica-", i), options.Namespace
		replica, err := loop.New(server.Config(), s.replica(t, anyGroups), options)
		expect.NoError(t, err)
		running.Go(func() {
			if err := replica.Run(ctx); err != nil {
				t.Error(err)
			}
		})
	}
	return kubernetes.NewForConfigOrDie(server.Config())
}

// addPool adds an empty group, whose instances are listed as soon as they are asked for.
func (s *stub) addPool(name, pool string) *asg {
	g := newASG(name, 0)
	g.tags[labelTags+"pool"] = pool
	g.resized = func() {
		for i := range g.desired {
			g.instances[fmt.Sprint(name, "-", i)] = "InService"
		}
	}
	s.groups[name] = g
	return g
}

// demand adds a pod that needs a node to itself. No scheduler runs, so it stays pending.
func demand(t *testing.T, client kubernetes.Interface, pool string) {
	pods := client.CoreV1().Pods("default")
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("3")}}
	pod, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: pool},
		Spec:       corev1.PodSpec{NodeSelector: map[string]string{"pool": pool}, Containers: []corev1.Container{{Name: "c", Resources: requests}}},
	}, metav1.CreateOptions{})
	expect.NoError(t, err)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	expect.NoError(t, err)
}

func register(t *testing.T, client kubernetes.Interface, instance, pool string, edits ...func(*corev1.Node)) {
	has := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instance, Labels: map[string]string{"pool": pool}},
		Spec:       corev1.NodeSpec{ProviderID: id(instance)},
		Status:     corev1.NodeStatus{Capacity: has, Allocatable: has, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	for _, edit := range edits {
		edit(node)
	}
	_, err := client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	expect.NoError(t, err)
}

func (s *stub) callsDuring(stretch func()) int {
	before := len(s.calls(""))
	stretch()
	return len(s.calls("")) - before
}

// bill counts the calls of two stretches of time.
type bill struct{ busy, idle int }

// billOf has a minute in which each of 30 groups gains a node, at different times, and then two idle ones.
func billOf(t *testing.T, replicas int) bill {
	const groups, bootTime = 30, 30 * time.Second
	s, _ := newStub(0)
	clear(s.groups)
	for i := range groups {
		name := fmt.Sprint("g", i)
		s.addPool(name, name).xml = element("LaunchTemplate", element("LaunchTemplateName", name))
	}
	s.replies[templateVersions] = templateWith(element("instanceType", "m5.xlarge"))
	client := startReplicas(t, s, replicas)
	time.Sleep(15500 * time.Millisecond)

	busy := s.callsDuring(func() {
		var stories sync.WaitGroup
		for i := range groups {
			stories.Go(func() {
				name := fmt.Sprint("g", i)
				time.Sleep(time.Duration(i) * 370 * time.Millisecond)
				demand(t, client, name)
				time.Sleep(bootTime)
				register(t, client, name+"-0", name)
			})
		}
		time.Sleep(time.Minute)
		stories.Wait()
	})
	expect.Equal(t, "purchases", s.writes(), groups)
	return bill{busy, s.callsDuring(func() { time.Sleep(2 * time.Minute) })}
}

func TestReplicasTogetherCostAboutWhatOneDoes(t *testing.T) {
	var alone bill
	for _, replicas := range []int{1, 3} {
		inFakeTime(t, fmt.Sprint(replicas), func(t *testing.T) {
			got := billOf(t, replicas)
			t.Logf("calls: %+v", got)
			// A lone replica saves some calls in a burst, since purchases that queue for its rate limit share reads.
			alone = cmp.Or(alone, got)
			if got.busy > alone.busy*3/2 || got.idle > alone.idle {
				t.Errorf("one replica makes only %+v", alone)
			}
			if discoveries, readings := 12, 12; got.idle > discoveries+readings {
				t.Error("idle groups are not read together")
			}
		})
	}
}

func TestAStockOutSendsPodsToAnotherGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(0)
		scarce, roomy := s.addPool("scarce", "web"), s.addPool("roomy", "web")
		scarce.resized = func() { scarce.record("Failed", launching, noCapacity) }
		// The default expander prefers the type that wastes less.
		roomy.xml = mixed(element("InstanceType", "m5.4xlarge"))
		client := startReplicas(t, s, 3)
		time.Sleep(15 * time.Second)
		demand(t, client, "web")
		demand(t, client, "web")
		time.Sleep(30 * time.Second)

		sizes := map[string][]string{}
		for _, call := range s.calls(setCapacity) {
			name := call.form.Get("AutoScalingGroupName")
			sizes[name] = append(sizes[name], call.form.Get("DesiredCapacity"))
		}
		expect.Equal(t, "sizes asked for", sizes, map[string][]string{"scarce": {"2", "0"}, "roomy": {"1"}})
	})
}
