package loop_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/provider"
)

func TestARefusedPurchaseAndAFullClusterAreTold(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(_ *testing.T, c *cluster) {
		c.options.Limits.MaxNodes = 1
		c.start(1)
		c.nextApply(func(*replica, func() error) error { return provider.ErrRefused })
		c.demand(2)
		pass(15 * time.Second)
		c.wantBought(1)
		c.wantEvent("FailedToScaleUpGroup", provider.ErrRefused.Error())
		c.wantEvent("MaxNodesTotalReached", ": 1")
		c.wantStatus("errorCode: cloudProviderError")
	})
}

func TestGroupsWithoutAPriorityAreTold(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.ScaleUp.Expanders = "priority"
		expect.Must(c.api.CoreV1().ConfigMaps(namespace).Create(t.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-priority-expander"}, Data: map[string]string{"priorities": "10: [a]"},
		}, metav1.CreateOptions{}))
		c.start(1)
		c.demand(1)
		pass(time.Second)
		c.wantEvent("PriorityConfigMapNotMatchedGroup", "last: b")
		for _, event := range expect.Must(c.api.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{})).Items {
			expect.Equal(t, "the object of "+event.Reason+" has its UID", event.InvolvedObject.UID != "", true)
		}
	})
}

func TestABypassedSchedulersPodNeedNotBeTriedFirst(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Demand.Bypassed = []string{"batch"}
		c.start(1)
		requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("3")}}
		for _, scheduler := range []string{"batch", "other"} {
			expect.Must(c.api.CoreV1().Pods("default").Create(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: scheduler},
				Spec:       corev1.PodSpec{SchedulerName: scheduler, Containers: []corev1.Container{{Name: "c", Resources: requests}}},
			}, metav1.CreateOptions{}))
		}
		pass(15 * time.Second)
		c.wantBought(1)
	})
}

func TestWithoutScaleUpFromZeroAnEmptyClusterIsLeftSo(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Health.NeedsReadyNode = true
		c.start(1)
		c.demand(1, "a")
		pass(15 * time.Second)
		c.wantBought(0)
		c.wantEvent("ClusterUnhealthy", "no node is ready")
		expect.NoError(t, c.cloud.Apply(t.Context(), "b", provider.Change{To: 1, Version: expect.Must(c.cloud.Read(t.Context(), "b")).Version}))
		pass(time.Minute)
		c.wantBought(2)
	})
}

func TestTheStatusAndEventsCanBeLeftUnwritten(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Status.Write, c.options.Events.Record = false, false
		c.start(1)
		c.demand(1)
		pass(time.Minute)
		c.wantBought(1)
		expect.Equal(t, "events", c.takeWrites("/events", true), []string{})
		for _, configMap := range expect.Must(c.api.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})).Items {
			expect.Equal(t, configMap.Name+" is shared state", strings.HasPrefix(configMap.Name, "shardscaler-"), true)
		}
	})
}

func TestStartingMayTakeAsLongAsTheLongestLimit(t *testing.T) {
	inCluster(t, nil, func(t *testing.T, c *cluster) {
		c.options.Election.Name, c.options.Liveness.MaxFailing = "replica", time.Hour
		r := &replica{Replica: expect.Must(loop.New(c.server.Config(), c.cloud, c.options))}
		stopped, stop := context.WithCancel(t.Context())
		stop()
		expect.NoError(t, r.Run(stopped))
		pass(59 * time.Minute)
		before, _ := r.get("/health-check")
		pass(2 * time.Minute)
		after, _ := r.get("/health-check")
		readiness, _ := r.get("/readyz")
		expect.Equal(t, "statuses", []int{before, after, readiness}, []int{http.StatusOK, http.StatusInternalServerError, http.StatusServiceUnavailable})
	})
}
