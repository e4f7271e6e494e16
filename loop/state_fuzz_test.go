package loop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// The fuzzer rewrites one of the stored samples. Whatever it holds then, the
// planners must come to an end, and order nothing past a group's maximum.
func FuzzThePlannersSurviveAnyStoredState(f *testing.F) {
	var samples []*corev1.ConfigMap
	for _, path := range expect.Must(filepath.Glob("../shard/ledger/testdata/format-1/*.json")) {
		samples = append(samples, stored(strings.TrimSuffix(filepath.Base(path), ".json"), string(expect.Must(os.ReadFile(path)))))
	}
	expect.Equal(f, "samples are found", len(samples) > 0, true)
	for i, sample := range samples {
		text := sample.Data["state.json"]
		for _, seed := range []string{text, text[:len(text)/2], "null", "{}", "[]"} {
			f.Add(uint8(i), seed)
		}
		for _, number := range []string{"-7", "2000000000", "9223372036854775807"} {
			f.Add(uint8(i), anyNumber.ReplaceAllString(text, `": `+number))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		store, edited := ledger.NewStore(nil), samples[int(which)%len(samples)]
		for _, sample := range samples {
			if sample == edited {
				sample = stored(sample.Name, text)
			}
			store.OnUpdate(sample)
		}
		state := store.State()
		for _, mode := range []string{"both", "evacuate"} {
			planOn(t, state, expect.Must(config.Parse([]byte("shards: {blue: {mode: "+mode+"}}"))))
		}
	})
}

var anyNumber = regexp.MustCompile(`": ?\d+`)

func stored(name, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}, Data: map[string]string{"format": "1", "state.json": text}}
}

func planOn(t *testing.T, state *ledger.State, live *config.Live) {
	// The samples' group is down-only, and its provider in trouble. Neither should shield the planners.
	if state.Assignment != nil {
		for i := range state.Assignment.Groups {
			state.Assignment.Groups[i].Mode = ""
		}
	}
	for _, record := range state.Records {
		record.ReadError, record.ScaleDownBlocked = "", ""
	}
	o := config.Defaults()
	in := view.Inputs{Shared: state, Cluster: sampleCluster(), Live: live, Holders: map[string]string{"blue": "us"}, Held: map[string]bool{"blue": true}}
	v := view.Build(in, view.Options{Group: o.Group, Health: o.Health}, time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC))
	rules := drainrule.Options{Rules: o.Rules}
	disrupt.Plan(v, nil, disrupt.Options{ScaleDown: o.ScaleDown, Rules: rules})

	options := scaleup.Options{Expanders: []scaleup.Expander{scaleup.LeastWaste}}
	moving, _ := disrupt.Demand(v, rules, nil).Pods()
	components, _ := scaleup.Split(v, scaleup.Demand{Pods: slices.Concat(v.Cluster.Pending, moving)}, options)
	for _, p := range scaleup.Plan(v, components, options).Purchases {
		if p.Count <= 0 || p.Count > p.Group.Max-p.Group.Wanted {
			t.Errorf("ordered %d nodes of a group that has %d of %d", p.Count, p.Group.Wanted, p.Group.Max)
		}
	}
}

// sampleCluster has the nodes that the samples name, each with a pod, and pods that wait.
func sampleCluster() *simulator.Snapshot {
	cluster, interner := simulator.NewCluster(), simulator.NewInterner()
	size := corev1.ResourceList{"cpu": resource.MustParse("4"), "pods": resource.MustParse("10")}
	for i := range 12 {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", i), UID: "pod-uid", Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1500m")}}}}},
		}
		if i < 4 {
			pod.Spec.NodeName = fmt.Sprint("n", i+1)
			cluster.SetNode(simulator.NewNode(&corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName},
				Spec:       corev1.NodeSpec{ProviderID: fmt.Sprint("i-", i+1)},
				Status:     corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
			}))
		}
		cluster.SetPod(interner.Pod(pod))
	}
	return cluster.Snapshot()
}
