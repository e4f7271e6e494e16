package status

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// rig is a cluster, and a writer whose watch the test plays.
type rig struct {
	*Writer
	t       *testing.T
	api     typedcorev1.ConfigMapInterface
	now     time.Time
	state   *ledger.State
	cluster *simulator.Cluster
}

func newRig(t *testing.T) *rig {
	server := memapi.New()
	t.Cleanup(server.Close)
	api := kubernetes.NewForConfigOrDie(server.Config()).CoreV1().ConfigMaps("ns")
	state := &ledger.State{Assignment: &shard.Assignment{}, Records: map[string]*ledger.Record{}}
	return &rig{Writer: NewWriter(api, "status"), t: t, api: api, now: start, state: state, cluster: simulator.NewCluster()}
}

// group adds a group with the given nodes. Groups must be added in order.
func (r *rig) group(id string, nodes ...simulator.Node) *ledger.Record {
	record := &ledger.Record{Group: id, Target: len(nodes)}
	for i, node := range nodes {
		node.Name = fmt.Sprint(id, "-", i)
		node.ProviderID = node.Name
		r.cluster.SetNode(&node)
		record.Instances = append(record.Instances, node.ProviderID)
	}
	r.state.Assignment.Groups = append(r.state.Assignment.Groups, shard.Group{ID: id, Shard: "s", Min: 1, Max: 9, Mode: shard.Both})
	r.state.Records[id] = record
	return record
}

// after writes, and returns what is stored then.
func (r *rig) after(pause time.Duration, standby string) *corev1.ConfigMap {
	r.t.Helper()
	r.now = r.now.Add(pause)
	defaults := config.Defaults()
	inputs := view.Inputs{Shared: r.state, Cluster: r.cluster.Snapshot(), Live: &config.Live{}}
	expect.NoError(r.t, r.Write(r.t.Context(), view.Build(inputs, view.Options{Group: defaults.Group, Health: defaults.Health}, r.now), standby))
	stored, err := r.api.Get(r.t.Context(), "status", metav1.GetOptions{})
	expect.NoError(r.t, err)
	return stored
}

func (r *rig) edit(stored *corev1.ConfigMap, change func(*corev1.ConfigMap)) *corev1.ConfigMap {
	r.t.Helper()
	change(stored)
	stored, err := r.api.Update(r.t.Context(), stored, metav1.UpdateOptions{})
	expect.NoError(r.t, err)
	return stored
}

func backoff(message string) ledger.Backoff {
	return ledger.Backoff{Until: start.Add(time.Hour), Reason: "outOfStock", Message: message}
}

var ready = simulator.Node{Ready: true}

func TestTheDocumentHasClusterAutoscalersLayout(t *testing.T) {
	r := newRig(t)
	gpuless := simulator.Node{Ready: true, Labels: map[string]string{"gpu": "l4"}}
	r.group("broken", simulator.Node{}, simulator.Node{}, simulator.Node{}, gpuless).Description.GPULabel = "gpu"
	growing := r.group("growing", ready, ready, simulator.Node{Created: start})
	resting := r.group("resting", ready, ready, simulator.Node{Deleting: true})
	r.after(0, "")

	growing.Target, growing.Instances = 4, append(growing.Instances, "growing-3")
	resting.Backoff, resting.Timers.Unneeded = backoff("none left"), map[string]time.Time{"resting-0": start}
	stored := r.after(1500*time.Millisecond, "")
	want, err := os.ReadFile("testdata/status.yaml")
	expect.NoError(r.t, err)
	expect.Equal(t, "status", stored.Data["status"], strings.ReplaceAll(string(want), "\r\n", "\n"))
	expect.Equal(t, "annotation", stored.Annotations["cluster-autoscaler.kubernetes.io/last-updated"], "2026-03-02 09:00:01.5 +0000 UTC")
}

func TestItIsWrittenOnChangeAndAsAHeartbeatWhoeverCoordinates(t *testing.T) {
	r := newRig(t)
	record := r.group("g", ready)
	first := r.after(0, "")
	expect.Equal(t, "idle", r.after(time.Minute, ""), first)
	r.Writer = NewWriter(r.api, "status")
	r.Seen(first)
	expect.Equal(t, "after a handover", r.after(time.Minute, ""), first)

	beat := parse(r.after(3*time.Minute, "").Data[statusKey]).ClusterWide.ScaleUp
	expect.Equal(t, "heartbeat", beat, condition{"NoActivity", "2026-03-02T09:05:00Z", "2026-03-02T09:00:00Z"})
	r.Seen(first) // The watch lags.
	record.Target++
	changed := parse(r.after(time.Second, "").Data[statusKey]).ClusterWide.ScaleUp
	expect.Equal(t, "change", changed, condition{"InProgress", "2026-03-02T09:05:01Z", "2026-03-02T09:05:01Z"})
}

func TestItIsMendedAndOtherKeysStay(t *testing.T) {
	r := newRig(t)
	r.group("g", ready)
	running := func(stored *corev1.ConfigMap) bool {
		return parse(stored.Data[statusKey]).AutoscalerStatus == "Running"
	}
	spoilt := r.edit(r.after(0, ""), func(c *corev1.ConfigMap) { c.Data = map[string]string{statusKey: "{", "note": "mine"} })
	expect.Equal(t, "overwritten unseen", running(r.after(heartbeat, "")), false)
	r.Seen(spoilt)
	mended := r.after(0, "")
	expect.Equal(t, "mended, with the note", running(mended) && mended.Data["note"] == "mine", true)

	expect.NoError(r.t, r.api.Delete(t.Context(), "status", metav1.DeleteOptions{}))
	expect.Equal(t, "back after an unseen deletion", running(r.after(heartbeat, "")), true)
}

func TestItIsWrittenAgainAfterARestoreOfEtcd(t *testing.T) {
	r := newRig(t)
	r.group("g", ready)
	restored := r.after(0, "")
	lost := restored.DeepCopy()
	lost.ResourceVersion = "900000"
	r.Seen(lost)
	r.Seen(restored)
	r.after(heartbeat, "")
	expect.Equal(t, "written", r.after(0, "").ResourceVersion != restored.ResourceVersion, true)
}

func TestOnStandbyClusterAutoscalersDocumentIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.group("g", ready)
	ours := r.after(0, "it runs")
	expect.Equal(t, "ours", ours.Data[statusKey], "autoscalerStatus: Initializing\nmessage: 'shardscaler stands by: it runs'\ntime: 2026-03-02 09:00:00 +0000 UTC\n")

	theirs := r.edit(ours, func(c *corev1.ConfigMap) { c.Data[statusKey], c.Annotations[lastUpdated] = "theirs", "later" })
	r.Seen(theirs)
	expect.Equal(t, "theirs", r.after(time.Hour, "it runs"), theirs)
	expect.Equal(t, "ours again", parse(r.after(0, "").Data[statusKey]).AutoscalerStatus, "Running")
}

func TestItFitsAConfigMap(t *testing.T) {
	for groups, wantAll := range map[int]bool{1000: true, 1400: false} {
		r := newRig(t)
		for i := range groups {
			r.group(fmt.Sprintf("%0100d", i), ready).Backoff = backoff(strings.Repeat("é and so on ", 80))
		}
		stored := r.after(0, "")
		text := stored.Data[statusKey]
		d := parse(text)
		if len(text) > 1<<20 || d.ClusterWide.Health.NodeCounts.Registered.Total != groups || len(d.NodeGroups) < 900 {
			t.Errorf("%d groups: %d bytes hold %d of them", groups, len(text), len(d.NodeGroups))
		}
		expect.Equal(t, "all there, and not", []bool{len(d.NodeGroups) == groups, strings.HasPrefix(d.Message, "Only ")}, []bool{wantAll, !wantAll})
		expect.Equal(t, "version when idle", r.after(time.Minute, "").ResourceVersion, stored.ResourceVersion)
	}
}
