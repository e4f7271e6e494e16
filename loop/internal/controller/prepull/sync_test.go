package prepull

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

// rig records what Sync writes. The test's own client goes past it.
type rig struct {
	*testing.T
	server    http.RoundTripper
	client    kubernetes.Interface
	sets      appsclient.DaemonSetInterface
	writes    []string
	forbidden bool
}

func newRig(t *testing.T) *rig {
	server := memapi.New()
	t.Cleanup(server.Close)
	watched := server.Config()
	r := &rig{T: t, server: watched.Transport, sets: kubernetes.NewForConfigOrDie(server.Config()).AppsV1().DaemonSets("ns")}
	watched.Transport = r
	r.client = kubernetes.NewForConfigOrDie(watched)
	return r
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.forbidden {
		w := httptest.NewRecorder()
		w.WriteHeader(http.StatusForbidden)
		return w.Result(), nil
	}
	if request.Method != http.MethodGet {
		r.writes = append(r.writes, request.Method)
	}
	return r.server.RoundTrip(request)
}

func (r *rig) sync(rules string, wantWrites ...string) error {
	r.Helper()
	live, err := config.Parse([]byte("headroom: [" + rules + "]"))
	expect.NoError(r, err)
	r.writes = nil
	err = Sync(r.Context(), r.client, "ns", DefaultHelperImage, live)
	if !slices.Equal(r.writes, wantWrites) {
		r.Errorf("%s: wrote %v, want %v", rules, r.writes, wantWrites)
	}
	return err
}

func (r *rig) get(rule string) *appsv1.DaemonSet {
	r.Helper()
	set, err := r.sets.Get(r.Context(), "shardscaler-prepull-"+rule, metav1.GetOptions{})
	expect.NoError(r, err)
	return set
}

func (r *rig) edit(rule string, change func(*corev1.PodSpec)) {
	set := r.get(rule)
	change(&set.Spec.Template.Spec)
	_, err := r.sets.Update(r.Context(), set, metav1.UpdateOptions{})
	expect.NoError(r, err)
}

func rule(name, fields string) string {
	return "{name: " + name + ", pod: {cpu: 1}, count: 1, " + fields + "},"
}

func TestLifeCycle(t *testing.T) {
	r := newRig(t)
	full := rule("a", "prePull: [one, 'two:2'], nodeSelector: {pool: user}, tolerations: [{key: gpu}], imagePullSecrets: [s]") + rule("b", "")
	expect.NoError(r, r.sync(full, "POST"))
	pod := r.get("a").Spec.Template.Spec
	if len(pod.Containers) != 2 || pod.Containers[1].Image != "two:2" || pod.InitContainers[0].Image != DefaultHelperImage ||
		pod.NodeSelector["pool"] != "user" || pod.Tolerations[0].Key != "gpu" || pod.ImagePullSecrets[0].Name != "s" {
		t.Errorf("pod = %+v", pod)
	}

	r.edit("a", func(defaulted *corev1.PodSpec) {
		defaulted.DNSPolicy, defaulted.Containers[0].TerminationMessagePath = corev1.DNSClusterFirst, corev1.TerminationMessagePathDefault
	})
	expect.NoError(r, r.sync(full))
	r.edit("a", func(byHand *corev1.PodSpec) { byHand.Containers[0].Image = "other" })
	expect.NoError(r, r.sync(full, "PUT"))

	expect.NoError(r, r.sync(rule("a", "prePull: [one]"), "PUT"))
	if pod := r.get("a").Spec.Template.Spec; len(pod.Containers) != 1 || pod.NodeSelector != nil {
		t.Errorf("pod = %+v", pod)
	}
	expect.NoError(r, r.sync("", "DELETE"))
	expect.NoError(r, r.sync(""))
}

func TestLeavesOthersAlone(t *testing.T) {
	r := newRig(t)
	_, err := r.sets.Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "shardscaler-prepull-a"}}, metav1.CreateOptions{})
	expect.NoError(r, err)
	if err := r.sync(rule("a", "prePull: [one]")+rule("b", "prePull: [one]"), "POST", "POST"); err == nil || !strings.Contains(err.Error(), "left alone") {
		t.Errorf("got %v", err)
	}
	r.get("b")
	expect.NoError(r, r.sync("", "DELETE"))
	r.get("a")
}

func TestNeedsRightsOnlyToPrePull(t *testing.T) {
	r := newRig(t)
	r.forbidden = true
	expect.NoError(r, r.sync(rule("a", "")))
	if err := r.sync(rule("a", "prePull: [one]")); err == nil {
		t.Error("no error")
	}
}
