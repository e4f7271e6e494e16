//go:build e2e

package monitoring

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// story is three replicas, and a Prometheus that scrapes them.
type story struct {
	*harness.Cluster
	*prometheus
	t *testing.T
}

func TestDashboardsAndAlertsShowThreeReplicasAtWork(t *testing.T) {
	s := &story{Cluster: harness.New(t), t: t}
	s.configure("{blue: {replica: 0}, green: {mode: down-only}}")
	var replicas []*harness.Replica
	for i := range 3 {
		replicas = append(replicas, s.StartReplica(fmt.Sprint("shardscaler-", i), "--cloud-provider=sim", "--cloud-config=testdata/cloud.yaml", "--scan-interval=1s",
			"--emit-per-nodegroup-metrics", "--max-drain-parallelism=3", "--node-delete-delay-after-taint=0s", "--node-deletion-delay-timeout=1h"))
	}
	s.prometheus = startPrometheus(t, s.Namespace, replicas)
	s.until(`count(shardscaler_members == 3) == 3`, `shardscaler_shard_added_nodes_total{shard="blue",pod="shardscaler-0"} == 0`)
	chosen := map[string]string{"namespace": s.Namespace, "job": "shardscaler", "shard": "blue"}
	fleet, shard := open(t, s.prometheus, "fleet.json", chosen), open(t, s.prometheus, "shard.json", chosen)

	s.fillThreeNodes()
	s.until(shard.panel(t, "Wanted nodes")+" == 3", shard.panel(t, "Purchases a minute")+" > 0", `cluster_autoscaler_nodes_count{state="ready"} == 4`)
	s.until(`sum(cluster_autoscaler_scaled_up_nodes_total) == 4`, `cluster_autoscaler_unremovable_nodes_count{reason="11"} == 3`)
	s.until(fleet.panel(t, "Hourly bill")+" == 1.25", `shardscaler_hourly_bill_lower_bound{prices="real"} > 0.56 < 0.57`)

	// Of blue's nodes one goes, one never will, and one is on its way for as long as the test lasts.
	s.annotateBlue("cluster-autoscaler.kubernetes.io/scale-down-disabled", "delay-deletion.cluster-autoscaler.kubernetes.io/test")
	s.configure("{blue: {replica: 0, mode: evacuate}}")
	s.until(`shardscaler_evacuation_nodes{state="done"} == 1`, shard.panel(t, "Removals a minute")+" > 0", alert("EvacuationBlocked", `shard="blue"`))

	s.configure("{blue: {replica: 1, mode: evacuate}}")
	s.until(`shardscaler_evacuation_nodes{pod="shardscaler-1"}`, `absent({shard="blue",pod="shardscaler-0"}) and on () count(up == 1) == 3`)
	s.until(shard.panel(t, "Holder")+` and on (pod) up{pod="shardscaler-1"}`, shard.panel(t, "Handovers in this range")+" >= 1")
	s.until(fleet.panel(t, "Shards")+" == 3", fleet.panel(t, "Out of standby")+" == 1", fleet.panel(t, "All shards held")+" == 1", fleet.panel(t, "Configuration valid")+" == 1")
	fleet.wantData(t)
	shard.wantData(t)

	s.squatOn("green")
	s.configure("{blue: {mode: sideways}}")
	s.until(alert("ShardWithoutHolder", `shard="green"`), alert("ConfigInvalid", ""), `shardscaler_setting_problems{reason="ConfigInvalid"}`)
	s.until(fleet.panel(t, "All shards held")+" == 0", fleet.panel(t, "Configuration valid")+" == 0")
	s.wantNamesToAgree()
}

// alert is true once its clock runs.
func alert(name, labels string) string {
	return fmt.Sprintf(`ALERTS{alertname="Shardscaler%s",%s}`, name, labels)
}

func (s *story) configure(shards string) {
	text := "headroom: [{name: batch, nodeSelector: {pool: batch}, pod: {cpu: 1}, count: 2}]\nshards: " + shards
	configMap := applyv1.ConfigMap("shardscaler-config", s.Namespace).WithData(map[string]string{"config.yaml": text})
	_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Apply(s.t.Context(), configMap, metav1.ApplyOptions{FieldManager: "monitoring"})
	expect.NoError(s.t, err)
}

func (s *story) fillThreeNodes() {
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}}
	_, err := s.Client.CoreV1().ReplicationControllers(s.Namespace).Create(s.t.Context(), &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: corev1.ReplicationControllerSpec{Replicas: new(int32(3)), Template: &corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
			Spec:       corev1.PodSpec{NodeSelector: map[string]string{"pool": "web"}, Containers: []corev1.Container{{Name: "main", Image: "none", Resources: requests}}},
		}},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
}

// annotateBlue gives each key to another node.
func (s *story) annotateBlue(keys ...string) {
	nodes := s.Client.CoreV1().Nodes()
	blue, err := nodes.List(s.t.Context(), metav1.ListOptions{LabelSelector: sim.GroupLabel + "=blue"})
	expect.NoError(s.t, err)
	for i, key := range keys {
		_, err := nodes.Patch(s.t.Context(), blue.Items[i].Name, types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, key), metav1.PatchOptions{})
		expect.NoError(s.t, err)
	}
}

// squatOn gives a shard's Lease to somebody who is no replica, and who renews it until the test ends.
func (s *story) squatOn(shard string) {
	go wait.UntilWithContext(s.t.Context(), func(ctx context.Context) {
		patch := fmt.Appendf(nil, `{"spec":{"holderIdentity":"squatter","renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
		// The next renewal makes up for one that fails.
		_, _ = s.Client.CoordinationV1().Leases(s.Namespace).Patch(ctx, "shardscaler-shard-"+shard, types.MergePatchType, patch, metav1.PatchOptions{})
	}, time.Second)
}

var (
	ourMetric       = regexp.MustCompile(`\b(shardscaler|cluster_autoscaler)_\w+`)
	partOfHistogram = regexp.MustCompile(`(_seconds)_(bucket|count|sum)$`)
)

// wantNamesToAgree requires that the alerts name only metrics that were scraped, and that the manual names all of those.
func (s *story) wantNamesToAgree() {
	scraped := s.values("__name__", `{__name__=~"(shardscaler|cluster_autoscaler)_.*"}`)
	rules, err := os.ReadFile(rulesFile)
	expect.NoError(s.t, err)
	for _, name := range ourMetric.FindAllString(string(rules), -1) {
		if !slices.Contains(scraped, name) {
			s.t.Errorf("an alert uses %s, which no replica had", name)
		}
	}
	page, err := os.ReadFile(manual)
	expect.NoError(s.t, err)
	for _, name := range scraped {
		short := strings.TrimPrefix(strings.TrimPrefix(partOfHistogram.ReplaceAllString(name, "$1"), "shardscaler_"), "cluster_autoscaler_")
		if !regexp.MustCompile("`" + short + "[`{]").Match(page) {
			s.t.Errorf("%s does not list %s", manual, name)
		}
	}
}
