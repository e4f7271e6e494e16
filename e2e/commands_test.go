//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// commandRights are those that docs/reference/commands.md asks for.
var commandRights = []rbacv1.PolicyRule{
	{APIGroups: []string{"*"}, Verbs: []string{"list", "watch"}, Resources: strings.Fields("configmaps leases nodes pods resourceslices")},
	{APIGroups: []string{"*"}, Verbs: []string{"list"}, Resources: strings.Fields(`namespaces daemonsets replicasets statefulsets replicationcontrollers jobs
		poddisruptionbudgets persistentvolumes persistentvolumeclaims storageclasses csinodes csidrivers csistoragecapacities volumeattachments
		resourceclaims deviceclasses devicetaintrules`)},
}

// operator runs the binary as kubectl would its plugin, with an account that can only read.
type operator struct {
	*story
	plugin, kubeconfig string
}

func (s *story) operator() operator {
	s.t.Helper()
	o := operator{s, filepath.Join(s.t.TempDir(), "kubectl-shardscaler"), s.KubeconfigFor(commandRights...)}
	expect.NoError(s.t, os.Symlink(harness.Binary(s.t), o.plugin))
	api, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	expect.NoError(s.t, err)
	_, err = kubernetes.NewForConfigOrDie(api).CoreV1().ConfigMaps(s.Namespace).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "x"}}, metav1.CreateOptions{})
	if !apierrors.IsForbidden(err) {
		s.t.Fatalf("the account's write was not refused: %v", err)
	}
	return o
}

func (o operator) command(line string) *exec.Cmd {
	name, rest, _ := strings.Cut(line, " ")
	if name == "__complete" { // The word to complete must stay last.
		name, rest, _ = strings.Cut(rest, " ")
		name = "__complete " + name
	}
	return exec.Command(o.plugin, strings.Fields(name+" --kubeconfig="+o.kubeconfig+" -n "+o.Namespace+" "+rest)...)
}

// sees is true when a command succeeds, and prints something like each pattern once blanks are squeezed.
func (o operator) sees(line string, patterns ...string) fact {
	return func(*story) error {
		output, err := o.command(line).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", line, err, output)
		}
		return printed(line, string(output), patterns...)
	}
}

func printed(line, output string, patterns ...string) error {
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(output), " ")) || strings.Contains(output, "\x1b") {
			return fmt.Errorf("%s: want %q, without colour, in:\n%s", line, pattern, output)
		}
	}
	return nil
}

func (s *story) podOf(app string) string {
	for _, pod := range s.pods.now() {
		if inApps(app, pod) {
			return pod.Name
		}
	}
	s.t.Fatalf("%s has no pod", app)
	return ""
}

func TestStatusAndExplainAnswerForAllReplicasWithReadRightsAlone(t *testing.T) {
	s := newStory(t, group("blue", ownShard, startingWith(2)), group("green", ownShard, slowBoot), group("spot", ownShard, faulty(sim.Faults{Stockout: true})))
	s.placeBare(app("pet", withLocalStorage), "blue")
	held, idle := s.nodesOf("blue")[0], s.nodesOf("blue")[1]
	s.annotate(held, scaleDownDisabled)
	s.start(3, "--scale-down-unneeded-time=1h")
	o := s.operator()
	s.until(o.sees("status", "2 ready", "shardscaler-. coordinator", "green both 1 "+s.holderOf("green").Name))

	watch, err := process.Start(o.command("status --watch -o json"), filepath.Join(t.TempDir(), "watch"))
	expect.NoError(s.t, err)
	defer watch.Kill()
	watched := func(pattern string) fact {
		return func(*story) error { return printed("status --watch", watch.Log(), pattern) }
	}
	s.until(watched(`"pendingPods": 0`))
	s.deploy(8, app("web", onPool("green")))
	s.deploy(1, app("cheap", onPool("spot")))
	s.deploy(1, app("giant", cpu("64")))
	s.until(bought("green").is(2), pending("giant").is(1), pending("cheap").is(1), watched(`"pendingPods": 10`), watched(`"kind": "boot"`))

	s.until(o.sees("status -o wide", "green green both 0 20 2 0 2", "backed off for .* after outOfStock", "boot green 2", "ordered green"))
	s.until(o.sees("explain pod "+s.podOf("web"), "on its way in group green", "Last order: .* such as "+s.Namespace+"/web-", "blue does not match the node selector"))
	s.until(o.sees("explain pod "+s.podOf("cheap")+" -o yaml", "reason: unserved", "reason: backedOff"))
	s.until(o.sees("explain pod/"+s.podOf("giant"), "green has too few resources: cpu 4 free, 64 requested"))
	s.until(o.sees("explain node "+held+" -o wide", "3 reasons", "scaleDownDisabled: .* Remedy: remove", "notReplicated: pod", "localStorage: pod"))
	s.until(o.sees("explain node "+idle, `it can go: empty \(5.m left\)`))
	s.until(o.sees("__complete explain group g", "^green :4"), o.sees("__complete explain pod gi", "^giant-"), o.sees("__complete explain node sim", idle))

	s.configure("shards: {blue: {mode: evacuate}}", "groups: [{match: 'bl*', scaleDownUtilizationThreshold: 0.3}]")
	s.until(o.sees("status", `FENCED TIME LEFT STATE blue \S+ 1 1 1`, "blue is blocked at "+held))
	s.until(o.sees("explain group blue", "mode evacuate shardscaler-config shards.blue", `0.3 shardscaler-config groups\[0\]`,
		"scaleDownUnneededTime 1h0m0s flag", "scaleDownUnreadyTime 20m0s default", `removed blue 1 \S+ `+idle+", evacuated"))

	s.stop(s.awake...)
	s.until(watched("no replica is running"))
}

func TestAPlanOnASnapshotForetellsWhatTheReplicasDo(t *testing.T) {
	s := newStory(t, group("small", ownShard), group("idle", ownShard, startingWith(3)))
	withSecret := func(p *corev1.PodTemplateSpec) {
		p.Spec.Containers[0].Env, p.Spec.Containers[0].Args = []corev1.EnvVar{{Name: "KEY", Value: "hunter2"}}, []string{"hunter2"}
	}
	s.place(1, app("web", onPool("idle"), withSecret, annotated("note", "hunter2")), "idle")
	s.writeConfig("shards: {small: {mode: paused}, idle: {mode: paused}}")
	s.start(1, briskScaleDown)
	s.deploy(9, app("job", onPool("small"), withSecret))
	o, dir := s.operator(), t.TempDir()
	file := func(name string, text []byte) string {
		expect.NoError(s.t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	s.until(o.sees("plan", "buy 0 nodes, remove 0 and keep 3", "9 unserved", "small takes no orders: mode is paused"))

	saved := filepath.Join(dir, "snapshot.json")
	s.until(o.sees("snapshot " + saved))
	if text, err := os.ReadFile(saved); err != nil || strings.Contains(string(text), "hunter2") || !strings.Contains(string(text), s.podOf("job")) {
		t.Fatalf("want the pods without their secrets, and got %v:\n%s", err, text)
	}
	unpaused := "plan -f " + saved + " --config " + file("config.yaml", []byte("shards: {}"))
	const foretold = "buy 3 nodes, remove 2 and keep 1"
	s.until(o.sees(unpaused, foretold, "small 3 0 -> 3 for 9 pending pods", "underutilized, with 1 pod to move in 1s"))
	s.until(o.sees(unpaused+" --max-nodes-total=4 --scale-down-utilization-threshold=0.1", "buy 1 node, remove 0", "cluster limit on nodes"))
	extra := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "extra"}, Spec: app("extra", wholeNode).Spec}
	manifest, err := json.Marshal(extra)
	expect.NoError(s.t, err)
	s.until(o.sees(unpaused+" --add "+file("pod.json", manifest), "buy 4 nodes"))

	var lists []byte
	for _, path := range []string{"/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/replicasets"} {
		list, err := s.Client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(s.ctx)
		expect.NoError(s.t, err)
		lists = append(lists, list...)
	}
	s.until(o.sees("plan -f "+file("lists.json", lists)+" --groups "+s.cloudFile, foretold))

	s.resume()
	s.until(bought("small").is(3), running("job").is(9), removed("idle").is(2), running("web").is(3))
}

func TestCostAnswersWhereShardscalerHasNeverRun(t *testing.T) {
	s := newStory(t, group("idle", startingWith(3)))
	s.place(1, app("web"), "idle")
	o := s.operator()
	s.until(o.sees("cost", "groups are inferred", "all figures are relative", "for 3 nodes", `today's settings \S+ \S+ \(67%\) 0 2 2 0`))
	s.until(o.sees("plan --until-rest", "buy 0 nodes, remove 2 and evict 2 pods"))
	s.until(o.sees("__complete cost -o j", "^json :4"))
}
