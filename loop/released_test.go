package loop_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// releasedFiles were written by the release that stored everything in format 1. See the README beside them.
const releasedFiles = "../shard/ledger/testdata/released/"

func releasedSnapshot(t *testing.T) (*snapshot.Snapshot, snapshot.Installation) {
	s := &snapshot.Snapshot{}
	expect.NoError(t, s.Read(snapshot.File{Text: strings.NewReader(string(expect.Must(os.ReadFile(releasedFiles + "snapshot.json"))))}))
	return s, expect.Must(s.Installation())
}

// leaves returns each number, string and truth value of a JSON text under its path.
func leaves(t *testing.T, text []byte) map[string]string {
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				walk(path+"/"+key, inner)
			}
		case []any:
			for i, inner := range value {
				walk(fmt.Sprint(path, "/", i), inner)
			}
		default:
			found[path] = fmt.Sprint(value)
		}
	}
	var root any
	expect.NoError(t, json.Unmarshal(text, &root))
	walk("", root)
	return found
}

func TestEveryValueThatTheReleaseStoredIsKept(t *testing.T) {
	s, found := releasedSnapshot(t)
	state := found.State
	expect.Equal(t, "unreadable objects", len(state.Unreadable), 0)
	decoded := map[string]any{
		"assignment": state.Assignment, "orders": state.Orders, "drains": state.Drains, "history": state.History,
		"settings": state.Settings, "setup": ledger.Setup{Options: expect.Must(json.Marshal(found.Options))},
	}
	for id, record := range state.Records {
		decoded["group-"+id] = record
	}
	moved := strings.NewReplacer(
		"/evacuations/blue/wave/", "/replacements/blue/0/nodes/",
		"/evacuations/blue/waitingSince", "/replacements/blue/0/waitingSince")
	objectName := regexp.MustCompile(`^shardscaler-(\w+(-\w+)?)`)
	for _, stored := range snapshot.All[*corev1.ConfigMap](s) {
		if stored.Labels[ledger.Label] == "" {
			continue
		}
		name := objectName.FindStringSubmatch(stored.Name)[1]
		kept := leaves(t, expect.Must(json.Marshal(decoded[name])))
		for path, value := range leaves(t, []byte(stored.Data["state.json"])) {
			expect.Equal(t, name+path, kept[moved.Replace(path)], value)
		}
		delete(decoded, name)
	}
	expect.Equal(t, "objects that were not compared", len(decoded), 0)
}

func TestAReplicaCarriesOnWhatTheReleaseLeft(t *testing.T) {
	inCluster(t, nil, func(t *testing.T, c *cluster) {
		s, found := releasedSnapshot(t)
		c.restoreCloud(found.Namespace)
		c.restoreObjects(s)
		before := c.state()
		c.options = found.Options
		c.options.Namespace, c.options.Election.Namespace = namespace, namespace
		c.options.Provider.SettleTime, c.options.Eviction.MaxDeletionDelay = 10*time.Second, 0
		c.running.Go(func() { expect.NoError(t, sim.RunKubelet(t.Context(), c.api)) })
		c.start(1)
		pass(time.Minute)

		after := c.state()
		expect.Equal(t, "a call that was in flight, and an order behind it", c.stats("hung"), sim.Stats{Size: 2, Bought: 2})
		expect.Equal(t, "a deletion that was in flight", c.stats("deleting"), sim.Stats{Removed: 1})
		expect.Equal(t, "a drain that had evicted its pod", c.stats("evicting"), sim.Stats{Size: 1, Removed: 1})
		expect.Equal(t, "the nodes for the wave", c.stats("green"), sim.Stats{Size: 2, Bought: 2})
		expect.Equal(t, "a group that is backed off", c.stats("spot"), sim.Stats{Bought: 1})
		expect.Equal(t, "its back-off", after.Records["spot"].Backoff, before.Records["spot"].Backoff)
		expect.Equal(t, "an unneeded node's timer", after.Records["idle"].Timers, before.Records["idle"].Timers)
		expect.Equal(t, "the evacuation's start", after.Drains.Evacuations["blue"].Started, before.Drains.Evacuations["blue"].Started)
		expect.Equal(t, "the earlier history", after.History.Decisions[:len(before.History.Decisions)], before.History.Decisions)
		for _, drain := range before.Drains.Entries {
			if drain.Phase == ledger.Deleted {
				expect.Equal(t, "the room for a pending replacement pod is kept", after.Drains.Find(drain), &drain)
			}
		}
		evictions := strings.Join(c.takeWrites("/eviction", true), " ")
		expect.Equal(t, "evictions by the drain that was tainting", strings.Count(evictions, "/tainting-"), 1)
		expect.Equal(t, "the wave's pods are being evicted", strings.Contains(evictions, "/web-"), true)
		drains := expect.Must(c.api.CoreV1().ConfigMaps(namespace).Get(t.Context(), "shardscaler-drains", metav1.GetOptions{}))
		expect.Equal(t, "the format of the drains", drains.Data["format"], "2")
	})
}

// restoreCloud brings back the simulated groups. Calls no longer hang, and the instances that were booting are due.
func (c *cluster) restoreCloud(cloudNamespace string) {
	var cloud struct {
		Config sim.Config
		State  []corev1.ConfigMap
	}
	expect.NoError(c.t, json.Unmarshal(expect.Must(os.ReadFile(releasedFiles+"cloud.json")), &cloud))
	for i := range cloud.Config.Groups {
		cloud.Config.Groups[i].Faults.Hang = false
	}
	for _, stored := range cloud.State {
		stored.Data["state.json"] = regexp.MustCompile(`,"due":\d+`).ReplaceAllString(stored.Data["state.json"], "")
		expect.Must(c.api.CoreV1().ConfigMaps(cloudNamespace).Create(c.t.Context(), &stored, metav1.CreateOptions{}))
	}
	c.cloud = sim.New(c.api, cloudNamespace, cloud.Config)
}

// restoreObjects creates a snapshot's objects, but no Leases, at their own times, and leaves the clock at the snapshot's.
// The API gives them new UIDs, so each reference to one is rewritten.
func (c *cluster) restoreObjects(s *snapshot.Snapshot) {
	ctx, core, create := c.t.Context(), c.api.CoreV1(), metav1.CreateOptions{}
	var uids []string
	made := func(saved metav1.Object, create func() metav1.Object) {
		pass(time.Until(saved.GetCreationTimestamp().Time))
		uid := saved.GetUID()
		saved.SetResourceVersion("")
		uids = append(uids, string(uid), string(create().GetUID()))
	}
	for _, node := range snapshot.All[*corev1.Node](s) {
		made(node, func() metav1.Object { return expect.Must(core.Nodes().Create(ctx, node, create)) })
	}
	for _, owner := range snapshot.All[*appsv1.ReplicaSet](s) {
		made(owner, func() metav1.Object {
			return expect.Must(c.api.AppsV1().ReplicaSets(owner.Namespace).Create(ctx, owner, create))
		})
	}
	pods := snapshot.All[*corev1.Pod](s)
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, pod := range pods {
		owner := &pod.OwnerReferences[0]
		owner.UID = types.UID(strings.NewReplacer(uids...).Replace(string(owner.UID)))
		made(pod, func() metav1.Object {
			created := expect.Must(core.Pods(pod.Namespace).Create(ctx, pod, create))
			created.Status = pod.Status
			return expect.Must(core.Pods(pod.Namespace).UpdateStatus(ctx, created, metav1.UpdateOptions{}))
		})
	}
	pass(time.Until(s.Time))
	for _, saved := range snapshot.All[*corev1.ConfigMap](s) {
		restored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: saved.Name, Labels: saved.Labels}, Data: maps.Clone(saved.Data)}
		for key, text := range restored.Data {
			restored.Data[key] = strings.NewReplacer(uids...).Replace(text)
		}
		expect.Must(core.ConfigMaps(namespace).Create(ctx, restored, create))
	}
}
