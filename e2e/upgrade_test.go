//go:build e2e && upgrade

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

var (
	released = flag.String("released", "", "the binary of the release that stores the drains in format 1")
	capture  = flag.String("capture", "", "a folder in which to keep what the release has stored")
)

const (
	// current stands for a build of this checkout.
	current = ""
	// upgradeFlags let a drain wait on its node's annotation for the whole test.
	upgradeFlags = briskScaleDown + " --node-deletion-delay-timeout=1h --max-drain-parallelism=2"
)

// busyCluster has three replicas in the middle of a purchase, a drain and an evacuation. Replica 0 holds
// the shards that shrink, replica 1 those that grow, and replica 2 a node that may not go yet.
func busyCluster(t *testing.T, binary string) *story {
	s := newStory(t,
		group("blue", ownShard, inPool("main"), startingWith(3)), group("green", ownShard, inPool("main")),
		group("light", ownShard, startingWith(2)), group("idle", ownShard, startingWith(1)),
		group("batch", ownShard, slowBoot), group("spot", ownShard, faulty(sim.Faults{Stockout: true})))
	s.place(3, app("web", onPool("main")), "blue")
	s.budget("web", 2)
	s.place(1, app("api", onPool("light")), "light")
	s.annotate(s.nodesOf("idle")[0], scaleDownDisabled)
	for _, node := range slices.Concat(s.nodesOf("blue"), s.nodesOf("light")) {
		s.annotate(node, delayDeletion)
	}
	s.deploy(8, app("job", onPool("batch")))
	s.deploy(1, app("cheap", onPool("spot")))
	s.writeConfig("shards:", "  blue: {replica: 0, mode: evacuate}", "  light: {replica: 0}", "  idle: {replica: 2}",
		"  green: {replica: 1, mode: up-only}", "  batch: {replica: 1}", "  spot: {replica: 1}")
	s.Binary = binary
	s.start(3, upgradeFlags, shortLeases, "--settle-time=10s")
	s.until(bought("green").is(3), bought("batch").is(2), bought("spot").is(1), size("spot").is(0),
		evicted("api").is(1), evicted("web").is(3), running("web").is(9), running("api").is(2))
	return s
}

// nothingIsRemoved is the state of a busyCluster whose drains and evacuation stand still.
var nothingIsRemoved = []fact{
	removed("blue").is(0), removed("light").is(0), evicted("web").is(3), evicted("api").is(1), bought("green").is(3),
	tainted("blue", fenceTaint).is(3), tainted("blue", drainTaint).is(1), tainted("light", drainTaint).is(1),
}

// allIsDone is the end of a busyCluster with 12 jobs: each node was bought once, and each pod moved once.
var allIsDone = []fact{
	nodes("blue").is(0), nodes("light").is(1), marked("light").is(0), running("web").is(9), running("api").is(2), running("job").is(12),
	evicted("web").is(9), everOn("blue", "web").is(9), evicted("api").is(1),
	bought("green").is(3), bought("batch").is(3), bought("spot").is(1),
}

func TestARollingUpdateFromTheReleasedVersionLosesNothing(t *testing.T) {
	s := busyCluster(t, *released)
	s.until(drainsFormat("1"))

	s.replace("shardscaler-2", current, syscall.SIGTERM)
	s.unannotate(s.nodesOf("idle")[0], scaleDownDisabled)
	s.until(removed("idle").is(1), drainsFormat("2"), heldBy("shardscaler-0", "blue"), heldBy("shardscaler-0", "light"))

	// The released replicas go on buying, and leave alone the drains that they cannot read.
	s.releaseDrains()
	s.scale("job", 12)
	s.staysFor(10*time.Second, append(slices.Clone(nothingIsRemoved), bought("batch").is(3), drainsFormat("2"))...)

	s.replace("shardscaler-1", current, syscall.SIGTERM)
	s.replace("shardscaler-0", current, syscall.SIGKILL)
	s.finishBooting()
	s.settles(allIsDone...)
}

func TestARollbackToTheReleasedVersionGoesOnOnceTheDrainsAreDeleted(t *testing.T) {
	s := busyCluster(t, current)
	for _, name := range []string{"shardscaler-2", "shardscaler-1", "shardscaler-0"} {
		s.replace(name, *released, syscall.SIGTERM)
	}
	s.releaseDrains()
	s.scale("job", 12)
	s.staysFor(10*time.Second, append(slices.Clone(nothingIsRemoved), bought("batch").is(3), drainsFormat("2"))...)
	s.until(event("StateUnreadable", "shardscaler-drains"))

	expect.NoError(s.t, s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(s.ctx, "shardscaler-drains", metav1.DeleteOptions{}))
	s.finishBooting()
	s.settles(append(slices.Clone(allIsDone), drainsFormat("1"))...)
}

// With -capture, this makes the files in shard/ledger/testdata/released.
func TestTheReleasedVersionsSnapshotOpens(t *testing.T) {
	hang := faulty(sim.Faults{Hang: true})
	s := newStory(t,
		group("blue", ownShard, inPool("main"), startingWith(2)), group("green", ownShard, inPool("main"), slowBoot),
		group("hung", ownShard, hang), group("spot", ownShard, faulty(sim.Faults{Stockout: true})),
		group("idle", ownShard, startingWith(1), options(provider.Options{ScaleDownUnneededTime: duration(forever)})),
		group("tainting", ownShard, startingWith(2)), group("evicting", ownShard, startingWith(2)),
		group("deleting", ownShard, startingWith(1), hang), group("deleted", ownShard, startingWith(2)))
	s.place(3, app("web", onPool("main")), "blue")
	for _, name := range []string{"tainting", "evicting", "deleted"} {
		s.place(1, app(name, onPool(name)), name)
	}
	// No scheduler binds this app's replacement pod, so the drain keeps its room.
	_, err := s.Client.AppsV1().ReplicaSets(s.Namespace).Patch(s.ctx, "deleted", types.MergePatchType,
		[]byte(`{"spec":{"template":{"spec":{"schedulerName":"absent"}}}}`), metav1.PatchOptions{})
	expect.NoError(s.t, err)
	for _, node := range s.nodesOf("evicting") {
		s.annotate(node, delayDeletion)
	}
	s.deploy(1, app("stuck", onPool("hung")))
	s.deploy(1, app("cheap", onPool("spot")))
	s.writeConfig("shards: {blue: {mode: evacuate}, tainting: {mode: paused}}")
	s.Binary = *released
	s.start(2, briskScaleDown, "--node-delete-delay-after-taint=8s", "--max-drain-parallelism=4", "--settle-time=10m",
		"--gpu-total=a100:0:8", "--drain-priority-config=0:60,1000:30", "--startup-taint=example.com/starting")
	s.until(bought("green").is(2), size("spot").is(0), evicted("evicting").is(1), removed("deleted").is(1))

	// An order waits behind the call that hangs.
	s.scale("stuck", 5)
	s.configure("shards: {blue: {mode: evacuate}}")
	s.until(stored("shardscaler-orders", `"hung":{"bought":2`), tainted("tainting", drainTaint).is(1))
	folder := *capture
	if folder == "" {
		folder = t.TempDir()
	}
	saved := filepath.Join(folder, "snapshot.json")
	s.command(*released, "snapshot", saved, "--kubeconfig="+s.Kubeconfig, "--namespace="+s.Namespace)
	s.saveSimulatedCloud(folder)

	text, err := os.ReadFile(saved)
	expect.NoError(s.t, err)
	expect.NoError(s.t, printed("the snapshot", strings.ReplaceAll(string(text), `\"`, `"`),
		`"phase":"tainting"`, `"phase":"evicting"`, `"phase":"deleting"`, `"phase":"deleted"`, `"wave":`, `"waitingSince":`,
		`"victims":`, `"awaited":`, `"backoff":`, `"unneeded":`, `"decisions":`, `"config":`, `"options":`))
	expect.NoError(s.t, printed("plan", s.command(harness.Binary(t), "plan", "-f", saved),
		"buy 0 nodes, remove 3 and keep 3", "5 on upcoming ones", "backed off after outOfStock"))
}

// replace ends a replica, and starts another of the same name from the binary, as a StatefulSet does.
func (s *story) replace(name, binary string, signal syscall.Signal) {
	s.t.Helper()
	old := s.awake[slices.IndexFunc(s.awake, func(r *harness.Replica) bool { return r.Name == name })]
	s.silence(old, signal)
	old.Wait()
	s.Binary = binary
	s.run(name)
	s.until(sharedOut)
}

func (s *story) releaseDrains() {
	s.t.Helper()
	for _, node := range slices.Concat(s.nodesOf("blue"), s.nodesOf("light")) {
		s.unannotate(node, delayDeletion)
	}
}

// staysFor stands in for settles, which waits for scale-down passes that the released version no longer makes.
func (s *story) staysFor(length time.Duration, facts ...fact) {
	s.t.Helper()
	s.until(facts...)
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		expect.NoError(s.t, s.check(facts))
	}
}

func drainsFormat(want string) fact {
	return storedUnder("format", "shardscaler-drains", want)
}

func stored(name, text string) fact { return storedUnder("state.json", name, text) }

func storedUnder(key, name, text string) fact {
	return func(s *story) error {
		configMap, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.ctx, name, metav1.GetOptions{})
		if err == nil && !strings.Contains(configMap.Data[key], text) {
			return fmt.Errorf("%s has %s %s, want %s in it", name, key, configMap.Data[key], text)
		}
		return err
	}
}

func (s *story) command(binary string, args ...string) string {
	s.t.Helper()
	output, err := exec.Command(binary, args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

// saveSimulatedCloud writes the provider's groups and instances, which no snapshot has.
func (s *story) saveSimulatedCloud(folder string) {
	s.t.Helper()
	list, err := s.Client.CoreV1().ConfigMaps(s.Namespace).List(s.ctx, metav1.ListOptions{LabelSelector: sim.GroupLabel})
	expect.NoError(s.t, err)
	cloud := struct {
		Config sim.Config
		State  []corev1.ConfigMap
	}{Config: sim.Config{Groups: s.groups}}
	for _, item := range list.Items {
		meta := metav1.ObjectMeta{Name: item.Name, Labels: item.Labels}
		cloud.State = append(cloud.State, corev1.ConfigMap{ObjectMeta: meta, Data: item.Data})
	}
	text, err := json.Marshal(cloud)
	expect.NoError(s.t, err)
	expect.NoError(s.t, os.WriteFile(filepath.Join(folder, "cloud.json"), append(text, '\n'), 0o600))
}
