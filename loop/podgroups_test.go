package loop_test

import (
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// podGroupKinds say how each API asks for a gang of eight, and how a pod joins one.
var podGroupKinds = map[string]struct {
	api  *optional.API
	spec string
	join func(pod *corev1.Pod, group string)
}{
	"native": {optional.NativePodGroups, "{schedulingPolicy: {gang: {minCount: 8}}}", func(pod *corev1.Pod, group string) {
		pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &group}
	}},
	"coscheduling": {optional.CoschedulingPodGroups, "{minMember: 8}", func(pod *corev1.Pod, group string) {
		pod.Labels = map[string]string{"scheduling.x-k8s.io/pod-group": group}
	}},
	"volcano": {optional.VolcanoPodGroups, "{minMember: 8}", func(pod *corev1.Pod, group string) {
		pod.Annotations = map[string]string{"scheduling.k8s.io/group-name": group}
	}},
}

func TestAPodGroupGetsAllItsNodesOrNone(t *testing.T) {
	for name, kind := range podGroupKinds {
		t.Run(name, func(t *testing.T) {
			groups := []sim.GroupConfig{group("a", 0), group("b", 0)}
			groups[0].Max = 5
			inCluster(t, groups, func(t *testing.T, c *cluster) {
				c.start(2)
				podGroups := c.served(kind.api, "v1beta1")
				if kind.api != optional.NativePodGroups {
					podGroups = c.install(kind.api) // After the start, and just before the pods.
				}
				joining := func(group string) func(*corev1.Pod) { return func(pod *corev1.Pod) { kind.join(pod, group) } }
				podGroups.create("large", kind.spec)
				podGroups.create("fitting", kind.spec)
				c.addPending("large", 8, "a", joining("large"))
				c.addPending("early", 7, "b", joining("fitting"))
				c.addPending("lost", 1, "b", joining("missing"))
				pass(time.Minute)
				c.wantBought(0)
				e := c.explainer()
				wantIn(t, expect.Must(e.Pod("default", "large-0")).Outcome, "3 of 8 pods would have no room", "is at its max size")
				wantIn(t, expect.Must(e.Pod("default", "early-0")).Outcome, "needs 8 more members, and only 7")
				wantIn(t, expect.Must(e.Pod("default", "lost-0")).Outcome, "does not exist")
				wantIn(t, e.Status().Gangs, "default/large", "default/fitting")

				// The last member counts although no scheduler has refused it.
				last := expect.Must(c.api.CoreV1().Pods("default").Get(t.Context(), "early-0", metav1.GetOptions{}))
				last.Name, last.ResourceVersion = "last", ""
				expect.Must(c.api.CoreV1().Pods("default").Create(t.Context(), last, metav1.CreateOptions{}))
				pass(5 * time.Second)
				expect.Equal(t, "bought", []int{c.stats("a").Bought, c.stats("b").Bought}, []int{0, 8})
				pass(5 * time.Minute)
				c.wantBought(8)
			})
		})
	}
}

func TestAGangsLabelWithoutItsAPIMeansNothing(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(1)
		c.addPending("labelled", 2, "a", func(pod *corev1.Pod) { podGroupKinds["coscheduling"].join(pod, "job") })
		pass(20 * time.Second)
		c.wantBought(2)
		expect.Equal(t, "problems", len(c.explainer().Status().Problems), 0)
	})
}

func TestAScarceLimitGoesToAMoreImportantGang(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Limits.MaxNodes = 10
		kind := podGroupKinds["volcano"]
		c.install(kind.api).create("job", kind.spec)
		c.start(2)
		c.addPending("high", 8, "a", func(pod *corev1.Pod) {
			kind.join(pod, "job")
			pod.Spec.Priority = new(int32(10))
		})
		c.addPending("low", 9, "b", nil)
		pass(time.Minute)
		expect.Equal(t, "bought", []int{c.stats("a").Bought, c.stats("b").Bought}, []int{8, 2})
	})
}

func TestRoomThatAGangsSchedulerDoesNotUseIsNotKept(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.ScanInterval = time.Minute
		kind := podGroupKinds["volcano"]
		c.install(kind.api).create("job", kind.spec)
		c.start(1)
		c.addPending("member", 8, "a", func(pod *corev1.Pod) { kind.join(pod, "job") })
		pass(5 * time.Minute)
		expect.Equal(t, "nodes while it is booked", len(c.nodes()), 8)
		pass(25 * time.Minute)
		expect.Equal(t, "nodes after that", len(c.nodes()), 0)
		c.wantBought(8)
		wantIn(t, expect.Must(c.explainer().Pod("default", "member-0")).Outcome, "did not use the room")
	})
}

func TestAMemberKeepsItsNodeWhileItsPodGroupCannotBeRead(t *testing.T) {
	for _, name := range []string{"coscheduling", "volcano"} {
		for api, kept := range map[string]bool{"not served": false, "forbidden": true, "installed later and forbidden": true} {
			t.Run(name+" "+api, func(t *testing.T) {
				inCluster(t, []sim.GroupConfig{group("a", 2)}, func(t *testing.T, c *cluster) {
					kind := podGroupKinds[name]
					c.hurry()
					c.options.Group.ScaleDownUnneededTime.Value = 30 * time.Second
					c.intercept = func(request *http.Request) *http.Response {
						if path.Base(request.URL.Path) != kind.api.Resource || !strings.Contains(request.URL.Path, kind.api.Group) {
							return nil
						}
						return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: request}
					}
					if api == "forbidden" {
						c.install(kind.api)
					}
					c.start(1)
					if api == "installed later and forbidden" {
						c.install(kind.api)
					}
					for _, node := range c.nodes() {
						pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
						pod.Spec.NodeName, pod.Spec.Containers = node.Name, []corev1.Container{{Name: "c"}}
						kind.join(pod, "job")
						metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "cluster-autoscaler.kubernetes.io/safe-to-evict", "true")
						expect.Must(c.api.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{}))
					}
					pass(time.Minute)
					expect.Equal(t, "a member is evicted", len(c.takeWrites("eviction", true)) > 0, !kept)
				})
			})
		}
	}
}
