package ledger

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// The samples are named after their ConfigMaps. Clusters hold objects like
// them, so neither they nor the values below may ever be edited.
func TestFormat1StillDecodes(t *testing.T) {
	paths, err := filepath.Glob("testdata/format-1/*.json")
	expect.NoError(t, err)
	store := NewStore(nil)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		expect.NoError(t, err)
		store.OnUpdate(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: strings.TrimSuffix(filepath.Base(path), ".json"), ResourceVersion: "1"},
			Data:       map[string]string{"format": "1", "state.json": string(text)},
		})
	}
	got := store.State()
	expect.Equal(t, "state", got, &State{
		Assignment: &shard.Assignment{
			Groups:   []shard.Group{{ID: "pool/A", Shard: "blue", Min: 1, Max: 9, Mode: shard.DownOnly}},
			Replicas: map[string]string{"blue": "shardscaler-0"},
		},
		Orders:         &Orders{Groups: map[string]Order{"pool/A": {Ordered: 12, Since: second(1)}}, QuietUntil: second(2)},
		Drains:         format1Drains(),
		Settings:       &Settings{Config: "shards:\n  blue: {mode: paused}\n"},
		Setup:          &Setup{Options: []byte(`{"Shards":8}`)},
		History:        format1History(),
		Standby:        &Standby{Reason: "a Lease is held", Lapsed: []string{"kube-system/cluster-autoscaler ca-0 2026-01-01T00:00:00Z"}},
		Records:        map[string]*Record{"pool/A": format1Record()},
		DeletedRecords: map[string]*Record{},
		Unreadable:     map[string]error{},
	})
}

func format1History() *History {
	return &History{Decisions: []Decision{
		{Time: second(1), Replica: "shardscaler-0", Group: "pool/A", Change: 2, Reason: PendingPods, Pods: 7, Example: "shop/web-1"},
		{Time: second(2), Replica: "shardscaler-1", Group: "pool/A", Change: -1, Reason: Empty, Example: "n1"},
	}}
}

func format1Drains() *Drains {
	return &Drains{
		Entries: []Drain{{
			Serial: 7, Node: "n1", Instance: "i-1", Group: "pool/A", Reason: Underutilized, Phase: Evicting, Busy: true,
			Started: second(1), Deadline: second(2), Moves: []Move{{Pod: "pod-uid", To: "n2"}}, Replicas: map[types.UID]int{"owner-uid": 3},
		}},
		Admitted:     8,
		Watermarks:   Watermarks{Pods: "100", Nodes: "90"},
		Waiting:      map[string]Waiter{"green": {Since: second(3), Busy: true}},
		Replacements: map[string][]Replacement{"blue": {{Reason: Evacuated, Nodes: []string{"n3"}, WaitingSince: second(5)}}},
		Evacuations: map[string]Evacuation{"blue": {
			Groups: []string{"pool/A"}, Started: second(4), Tainted: true, Deferred: []string{"n4"},
			Progress: Progress{Done: 1, Left: 3, Blocked: 2, Blockers: []string{"n4: a pod"}, Forecast: second(6)},
		}},
		QuietUntil: second(7),
	}
}

func format1Record() *Record {
	fiveMinutes := metav1.Duration{Duration: 5 * time.Minute}
	return &Record{
		Group: "pool/A",
		Description: Description{
			Template: &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"pool": "a"}},
				Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4")}},
			},
			Options:  provider.Options{ScaleDownUnneededTime: &metav1.Duration{Duration: 30 * time.Second}, ZeroOrMaxNodeScaling: new(true)},
			GPULabel: "gpu", HourlyPrice: 0.25,
		},
		Target: 4, Applied: 11, Epoch: 21,
		Operation: &Operation{
			Change:  provider.Change{From: 4, To: 3, Delete: []provider.InstanceToDelete{{ID: "i-1", Node: "n1", Failed: true}}, Version: "v5"},
			Started: second(1),
		},
		Instances:          []string{"i-1", "i-2"},
		Deleted:            map[string]time.Time{"i-0": second(2)},
		CancelledDeletions: map[string]time.Time{"i-2": second(3)},
		Upcoming:           map[string]Wait{"i-2": {Since: second(4), GivenUp: true, Inherited: true}},
		Unfulfilled:        Wait{Since: second(5)},
		Backoff:            Backoff{Until: second(6), Length: fiveMinutes, Reason: "outOfStock", Message: "none left"},
		ShapeBackoffs:      map[string]ShapeBackoff{"shape": {Backoff: Backoff{Until: second(13), Length: fiveMinutes, Reason: "unusedNode"}}},
		Timers: Timers{
			LastAdd: second(7), LastDelete: second(8), LastFailedRemoval: second(9), LastFailedCleanup: second(10),
			Unneeded: map[string]time.Time{"n1": second(11)},
		},
		ReadError:  "timeout",
		QuietUntil: second(12),
	}
}

func TestOnlyTheDrainsAreRewrittenInFormat2(t *testing.T) {
	store := NewMemoryStore()
	for _, name := range []string{drainsName, ordersName} {
		text, err := os.ReadFile("testdata/format-1/" + name + ".json")
		expect.NoError(t, err)
		_, err = store.configMaps.Create(t.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"format": "1", "state.json": string(text)},
		}, metav1.CreateOptions{})
		expect.NoError(t, err)
	}
	expect.NoError(t, store.UpdateDrains(t.Context(), func(*State, *Drains) error { return nil }))
	expect.NoError(t, store.UpdateOrders(t.Context(), func(*State, *Orders) error { return nil }))

	state, drains := store.latest(drainsName)
	_, orders := store.latest(ordersName)
	expect.Equal(t, "format of the drains", drains.configMap.Data["format"], "2")
	expect.Equal(t, "format of the orders", orders.configMap.Data["format"], "1")
	expect.Equal(t, "drains", state.Drains, format1Drains())
}

func TestFormat1Words(t *testing.T) {
	expect.Equal(t, "phases", []Phase{Tainting, Evicting, Deleting, Deleted}, []Phase{"tainting", "evicting", "deleting", "deleted"})
	expect.Equal(t, "reasons", []Reason{Empty, Underutilized, Unready, Evacuated}, []Reason{"empty", "underutilized", "unready", "evacuated"})
	expect.Equal(t, "reasons for orders", []Reason{PendingPods, Headroom, MinimumSize}, []Reason{"pendingPods", "headroom", "minimumSize"})
}

func TestStandbyIsKnownWithAndWithoutItsField(t *testing.T) {
	const state = `{"group": "a", "trouble": "not read while Cluster Autoscaler runs"}`
	older, err := decode[Record](&corev1.ConfigMap{Data: map[string]string{"format": "1", "state.json": state}})
	expect.NoError(t, err)
	marked := &Record{Group: "a"}
	marked.MarkUnreadInStandby()
	expect.Equal(t, "a record without the field", older, marked)
	expect.Equal(t, "its provider's error", older.ProviderError(), "")

	older.SetReadResult("timeout", false)
	expect.Equal(t, "its provider's error after a failed read", older.ProviderError(), "timeout")
}

func TestOddGroupIDsGetValidNamesOfTheirOwn(t *testing.T) {
	long := strings.Repeat("x", 400)
	groups := map[string]string{}
	for _, id := range []string{"", "-", "a", "A", "a.b", "a/b", "a-b", "-a-", "組", "İ", "a b\n", "1" + long, "2" + long, "https://host/zones/a/groups/b?x=1"} {
		name := recordName(id)
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
			t.Errorf("group %q is stored as %q: %v", id, name, problems)
		}
		if other, taken := groups[name]; taken {
			t.Errorf("groups %q and %q share %s", id, other, name)
		}
		groups[name] = id
	}
}
