package loop_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// requests is a cluster that serves ProvisioningRequests. The pods of its templates need a node each:
// those of "any" from any group, and those of "a" and "b" from that one.
type requests struct {
	*cluster
	objects installed
}

func withRequests(t *testing.T, groups []sim.GroupConfig, test func(t *testing.T, c requests)) {
	inCluster(t, groups, func(t *testing.T, base *cluster) {
		base.options.Demand.Requests.Enabled = true
		c := requests{base, base.install(optional.ProvisioningRequests)}
		c.template("any", "3", "")
		c.template("a", "3", "a")
		c.template("b", "3", "b")
		test(t, c)
	})
}

func (c requests) template(name, cpu, group string) {
	template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}}
	template.Template.Spec.Containers = []corev1.Container{{
		Env:       []corev1.EnvVar{{Name: "TOKEN", Value: "secret"}},
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse(cpu)}},
	}}
	if group != "" {
		template.Template.Spec.NodeSelector = map[string]string{provider.ShardLabel: group}
	}
	expect.Must(c.api.CoreV1().PodTemplates("default").Create(c.t.Context(), template, metav1.CreateOptions{}))
}

// request takes its pod sets as "count template".
func (c requests) request(name, class, parameters string, sets ...string) {
	for i, set := range sets {
		count, template, _ := strings.Cut(set, " ")
		sets[i] = fmt.Sprintf("{count: %s, podTemplateRef: {name: %s}}", count, template)
	}
	c.objects.create(name, fmt.Sprintf("{provisioningClassName: %s, parameters: {%s}, podSets: [%s]}", class, parameters, strings.Join(sets, ",")))
}

func (c requests) atomic(name string, sets ...string) {
	c.request(name, provreq.AtomicScaleUp, "", sets...)
}

// wantConditions takes them as "type=status reason", without Accepted, which must come first.
func (c requests) wantConditions(name string, want ...string) (messages string) {
	c.t.Helper()
	var got []string
	for _, condition := range view.NewRequest(expect.Must(c.objects.Get(c.t.Context(), name, metav1.GetOptions{}))).Conditions {
		got = append(got, fmt.Sprintf("%s=%s %s", condition.Type, condition.Status, condition.Reason))
		messages += condition.Message + "\n"
	}
	expect.Equal(c.t, "conditions of "+name, got, append([]string{"Accepted=True Accepted"}, want...))
	return messages
}

func (c requests) wantSizes(a, b int) {
	c.t.Helper()
	expect.Equal(c.t, "sizes", []int{c.stats("a").Size, c.stats("b").Size}, []int{a, b})
}

// consume makes a pod of a request, on a node or else unschedulable.
func (c requests) consume(request, name, node string) {
	c.addPending(name, 1, "a", func(pod *corev1.Pod) {
		pod.Annotations = map[string]string{simulator.ConsumesAnnotation: request}
		pod.Spec.NodeName = node
	})
}

func (c requests) coordinator() *replica {
	for _, r := range c.replicas {
		if ownership, _ := r.Status(); ownership.Coordinator == r.name && !r.crashed.Load() {
			return r
		}
	}
	panic("there is no coordinator")
}

const (
	upcoming    = "Provisioned=False CapacityIsUpcoming"
	notFound    = "Provisioned=False CapacityIsNotFound"
	found       = "Provisioned=True CapacityIsFound"
	provisioned = "Provisioned=True CapacityIsProvisioned"
)

// groupsOf returns the groups a and b, which are empty and have these maximums.
func groupsOf(maxA, maxB int) []sim.GroupConfig {
	groups := []sim.GroupConfig{group("a", 0), group("b", 0)}
	groups[0].Max, groups[1].Max = maxA, maxB
	return groups
}

func TestARequestGetsAllItsNodesAcrossShardsOrNone(t *testing.T) {
	withRequests(t, groupsOf(5, 2), func(t *testing.T, c requests) {
		c.start(3)
		c.atomic("eight", "8 any")
		pass(5 * time.Second)
		wantIn(t, c.wantConditions("eight", notFound), "1 of 8 pods would have no room", "is at its max size")
		c.wantBought(0)

		c.atomic("seven", "6 any", "1 b")
		pass(15 * time.Second)
		wantIn(t, c.wantConditions("seven", upcoming), "5 in a, 2 in b")
		wantIn(t, c.explainer().Status().Gangs, "default/seven", "provisioning", "default/eight", "noRoom")
		pass(15 * time.Second)
		c.wantConditions("seven", provisioned)
		c.wantBought(7)
		c.wantEvent("CapacityIsProvisioned", "there is room for all the pods")
		_, metrics := c.coordinator().get("/metrics")
		wantIn(t, metrics, `shardscaler_gangs{source="provisioningRequest",state="booked"} 1`)
		wantIn(t, c.state().History.Decisions, "provisioningRequest 0 default/seven")

		e := c.explainer()
		expect.Equal(t, "reserved nodes", len(expect.Must(e.Request("default", "seven")).Nodes), 7)
		wantIn(t, expect.Must(e.Request("default", "eight")).Message, "8 of 8 pods would have no room")
		wantIn(t, e.Plan().Keep, "reserved")

		pass(time.Minute)
		c.takeWrites("", true)
		pass(5 * time.Minute)
		expect.Equal(t, "writes at rest", c.takeWrites("orders", true), nil, cmpopts.EquateEmpty())
	})
}

func TestABookingHoldsItsRoomUntilItExpires(t *testing.T) {
	withRequests(t, groupsOf(3, 1), func(t *testing.T, c requests) {
		c.options.Group.ScaleDownUnneededTime.Value, c.options.Group.ScaleDownDelayAfterAdd.Value = 0, 0
		c.start(2)
		c.atomic("first", "3 a")
		pass(time.Minute)
		c.request("check", provreq.CheckCapacity, "noRetry: True", "1 a")
		c.atomic("second", "1 a")
		pass(9 * time.Minute)
		c.wantConditions("first", provisioned)
		c.wantConditions("check", "Failed=True CapacityIsNotFound")
		c.wantConditions("second", notFound)
		expect.Equal(t, "the cloud while booked", c.stats("a"), sim.Stats{Size: 3, Bought: 3})

		pass(2 * time.Minute)
		c.wantConditions("first", provisioned, "BookingExpired=True CapacityReservationTimeExpired")
		c.wantSizes(0, 0)
		pass(6 * time.Minute)
		c.wantConditions("second", provisioned)
	})
}

func TestACheckBuysNothingAndBooksWhatItFinds(t *testing.T) {
	withRequests(t, []sim.GroupConfig{group("a", 3), group("b", 0)}, func(t *testing.T, c requests) {
		c.options.Group.ScaleDownUnneededTime.Value = time.Minute
		c.start(2)
		c.request("fits", provreq.CheckCapacity, "", "2 any")
		pass(time.Second)
		c.request("late", provreq.CheckCapacity, "", "2 any")
		c.request("elsewhere", provreq.CheckCapacity, "processorInstance: other", "1 any")
		c.request("foreign", "queued-provisioning.gke.io", "", "1 any")
		pass(5 * time.Minute)
		c.wantConditions("fits", found)
		c.wantConditions("late", notFound)
		expect.Equal(t, "the status of those not served", c.objects.status("elsewhere")+c.objects.status("foreign"), "<nil><nil>")
		expect.Equal(t, "the cloud", c.stats("a"), sim.Stats{Size: 2, Removed: 1})
	})
}

func TestBookedRoomDoesNotCountTwice(t *testing.T) {
	withRequests(t, groupsOf(9, 1), func(t *testing.T, c requests) {
		c.options.Group.ScaleDownUnneededTime.Value, c.options.Group.ScaleDownDelayAfterAdd.Value = time.Second, 0
		c.start(2)
		c.atomic("job", "2 a")
		c.consume("job", "early", "")
		c.consume("missing", "stray", "")
		pass(time.Minute)
		c.wantBought(2)
		wantIn(t, expect.Must(c.explainer().Pod("default", "stray-0")).Outcome, "consumesRequest", "default/missing")
		for _, name := range []string{"early-0", "stray-0"} {
			expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), name, *metav1.NewDeleteOptions(0)))
		}
		for i, node := range c.nodes() {
			c.consume("job", fmt.Sprint("worker", i), node.Name)
			pass(10 * time.Second)
			expect.Equal(t, "nodes still reserved", len(c.state().Orders.Reservations[0].Nodes), 1-i)
		}
		expect.Equal(t, "the phase", c.state().Orders.Reservations[0].Phase, ledger.Consumed)

		for _, pod := range c.pods() {
			expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
		}
		pass(time.Minute)
		expect.Equal(t, "the cloud once the job has ended", c.stats("a"), sim.Stats{Bought: 2, Removed: 2})
	})
}

func TestPendingPodsAndRequestsDoNotCountOnEachOthersNodes(t *testing.T) {
	withRequests(t, groupsOf(9, 1), func(_ *testing.T, c requests) {
		c.template("small", "300m", "a")
		c.start(2)
		c.demand(1)
		pass(3 * time.Second)
		c.atomic("job", "2 a")
		pass(3 * time.Second)
		c.demand(1)
		c.atomic("beside", "3 small")
		pass(3 * time.Second)
		c.wantBought(4)
		pass(time.Minute)
		c.wantBought(4)
		c.wantConditions("job", provisioned)
		c.wantConditions("beside", found)
	})
}

func TestAPartThatFailsGoesToAnotherGroup(t *testing.T) {
	for name, quota := range map[string]int{"under an ample quota": 9, "under a quota that the failed instances use up": 3} {
		t.Run(name, func(t *testing.T) {
			groups := groupsOf(9, 9)
			groups[0].Faults.Stockout, groups[1].CPU = true, "5" // Less of a's nodes would be wasted.
			withRequests(t, groups, func(t *testing.T, c requests) {
				c.options.Limits.CapacityQuotas = true
				c.install(optional.CapacityQuotas).create("all", fmt.Sprintf("{limits: {resources: {nodes: %d}}}", quota))
				c.start(2)
				c.nextApply(func(_ *replica, apply func() error) error {
					c.nextApply(func(_ *replica, apply func() error) error {
						time.Sleep(3 * time.Second) // The next call takes the failed instances back, or else buys from b.
						return apply()
					})
					return apply()
				})
				c.request("job", provreq.AtomicScaleUp, "noRetry: true", "3 any")
				pass(time.Minute)
				c.wantConditions("job", provisioned)
				expect.Equal(t, "ordered from a", c.stats("a").Bought, 3)
				c.wantSizes(0, 3)
			})
		})
	}
}

func TestAllIsGivenBackAtOnce(t *testing.T) {
	for name, fault := range map[string]sim.Faults{"stockout": {Stockout: true}, "no node": {NeverRegister: true}, "deleted": {}} {
		t.Run(name, func(t *testing.T) {
			groups := groupsOf(9, 9)
			groups[0].InitialSize, groups[1].Faults = 1, fault
			withRequests(t, groups, func(t *testing.T, c requests) {
				c.options.Group.MaxNodeProvisionTime.Value = time.Minute
				c.start(3)
				c.atomic("job", "4 a", "2 b")
				pass(5 * time.Second)
				if name == "deleted" {
					expect.NoError(t, c.objects.Delete(t.Context(), "job", metav1.DeleteOptions{}))
				}
				c.coordinator().crash()
				pass(2 * time.Minute)
				expect.Equal(t, "a, whose old node stays", c.stats("a"), sim.Stats{Size: 1, Bought: 3, Removed: 3})
				c.wantSizes(1, 0)
				if name == "deleted" {
					expect.Equal(t, "reservations", c.state().Orders.Reservations, nil)
				} else {
					wantIn(t, c.wantConditions("job", notFound), "b takes no orders: backed off")
				}
			})
		})
	}
}

func TestARequestSurvivesAHandoverAndTheLossOfTheOrders(t *testing.T) {
	for _, after := range []time.Duration{3 * time.Second, time.Minute} {
		for _, fault := range []string{"crash", "loss"} {
			t.Run(fmt.Sprint(fault, " after ", after), func(t *testing.T) {
				withRequests(t, groupsOf(9, 9), func(t *testing.T, c requests) {
					c.options.Group.ScaleDownUnneededTime.Value, c.options.Group.ScaleDownDelayAfterAdd.Value = 5*time.Second, 0
					c.start(2)
					c.atomic("job", "2 a", "2 b")
					pass(after)
					if fault == "crash" {
						c.coordinator().crash()
					} else {
						c.lose("shardscaler-orders")
					}
					pass(2 * time.Minute)
					wantIn(t, c.objects.status("job"), "status:True type:Provisioned")
					c.wantBought(4)
					c.wantSizes(2, 2)
				})
			})
		}
	}
}

func TestLostRoomIsBoughtAgainOnlyForPodsThatWait(t *testing.T) {
	withRequests(t, groupsOf(9, 1), func(_ *testing.T, c requests) {
		c.start(2)
		c.atomic("job", "2 a")
		pass(time.Minute)
		c.addPod("3", c.nodes()[0].Name, nil)
		pass(time.Minute)
		c.wantBought(2)
		c.consume("job", "first", c.nodes()[1].Name)
		c.consume("job", "second", "")
		pass(time.Minute)
		c.wantBought(3)
	})
}

func TestNoPodIsEvictedIntoBookedRoom(t *testing.T) {
	withRequests(t, []sim.GroupConfig{group("a", 3), group("b", 0)}, func(t *testing.T, c requests) {
		c.options.Group.ScaleDownUnneededTime.Value = 30 * time.Second
		c.template("whole", "4", "a")
		c.start(1)
		c.addPod("2500m", c.nodes()[0].Name, nil)
		c.addPod("500m", c.nodes()[1].Name, nil)
		c.atomic("job", "1 whole")
		pass(5 * time.Minute)
		c.wantConditions("job", found)
		expect.Equal(t, "evictions while booked", len(c.takeWrites("/eviction", true)), 0)
		wantIn(t, c.explainer().Plan().Remove, "reservedRoom")
		pass(6 * time.Minute)
		expect.Equal(t, "evictions afterwards", len(c.takeWrites("/eviction", true)), 1)
	})
}

func TestAMalformedRequestFailsAlone(t *testing.T) {
	withRequests(t, groupsOf(9, 1), func(t *testing.T, c requests) {
		c.start(2)
		empty := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: "empty"}}
		expect.Must(c.api.CoreV1().PodTemplates("default").Create(t.Context(), empty, metav1.CreateOptions{}))
		faults := map[string]string{
			"0 a": "count is 0", "many a": "its spec is malformed", "20001 a": "more than 20000 pods",
			"1 absent": "PodTemplate default/absent does not exist", "1 empty": "it has no containers",
		}
		for set := range faults {
			c.atomic(strings.ReplaceAll(set, " ", "-"), set)
		}
		c.atomic("early", "1 late")
		pass(3 * time.Second)
		c.template("late", "3", "")
		pass(time.Minute)
		for set, want := range faults {
			conditions := c.objects.status(strings.ReplaceAll(set, " ", "-"))
			wantIn(t, conditions, want, "reason:FailedToCreatePods status:True type:Failed")
		}
		c.wantConditions("early", provisioned)
		c.wantBought(1)
	})
}

func TestASnapshotHasNoSecretOfATemplate(t *testing.T) {
	withRequests(t, groupsOf(9, 1), func(t *testing.T, c requests) {
		taken := expect.Must(snapshot.Cluster{API: c.server.Config(), Client: c.api, StateNamespace: namespace}.Take(t.Context(), snapshot.Whole))
		var file strings.Builder
		expect.NoError(t, taken.Write(&file))
		wantIn(t, file.String(), "PodTemplate")
		expect.Equal(t, "it has the variable's value", strings.Contains(file.String(), "secret"), false)
	})
}

func TestAScarceLimitGoesToAMoreImportantRequest(t *testing.T) {
	for name, test := range map[string]struct {
		class, pods string
		podPriority int32
		want        []int
	}{
		"more important":    {provreq.AtomicScaleUp, "8 a", -1, []int{8, 2}},
		"less important":    {provreq.AtomicScaleUp, "8 a", 1, []int{0, 9}},
		"too large":         {provreq.AtomicScaleUp, "11 a", -1, []int{0, 9}},
		"that buys nothing": {provreq.CheckCapacity, "8 a", -1, []int{0, 9}},
	} {
		t.Run(name, func(t *testing.T) {
			withRequests(t, groupsOf(20, 20), func(t *testing.T, c requests) {
				c.options.Limits.MaxNodes = 10
				c.start(2)
				c.request("job", test.class, "", test.pods)
				c.addPending("pod", 9, "b", func(pod *corev1.Pod) { pod.Spec.Priority = &test.podPriority })
				pass(5 * time.Second)
				expect.Equal(t, "bought", []int{c.stats("a").Bought, c.stats("b").Bought}, test.want)
			})
		})
	}
}
