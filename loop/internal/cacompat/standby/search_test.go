package standby

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const allLeases = "/apis/coordination.k8s.io/v1/leases"

// onlyLeasesIn is a role that may get the Lease in some namespaces, and not list it.
func onlyLeasesIn(namespaces ...string) func(string) int {
	return func(path string) int {
		for _, namespace := range namespaces {
			if strings.Contains(path, "/namespaces/"+namespace+"/") {
				return 0
			}
		}
		if strings.Contains(path, "/leases") {
			return http.StatusForbidden
		}
		return 0
	}
}

// runPod starts Cluster Autoscaler as its chart does, but for the edit.
func (r *rig) runPod(edit func(*corev1.Pod)) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "ca-0", Labels: map[string]string{"app.kubernetes.io/name": "aws-cluster-autoscaler"}},
		Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{
			Name: "main", Image: "cluster-autoscaler:v1", Command: []string{"./cluster-autoscaler", "--logtostderr", "--namespace=there", "--v=4"},
		}}},
	}
	edit(pod)
	_, err := r.api.CoreV1().Pods("there").Create(r.t.Context(), pod, metav1.CreateOptions{})
	expect.NoError(r.t, err)
}

func withArgs(args ...string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.Containers[0].Args = args }
}

func TestASearchThatHasNeverWorkedProvesNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		listFails := func(path string) int {
			if path == allLeases {
				return http.StatusInternalServerError
			}
			return 0
		}
		r.fails = listFails
		r.after(0, "the search for it fails")
		r.fails = always(0)
		r.after(0, free)
		r.fails = listFails
		r.after(0, free)
	})
}

func TestAPodWithoutALeaseHereScalesAnotherCluster(t *testing.T) {
	inRig(t, func(r *rig) {
		r.runPod(withArgs())
		r.after(0, free)
	})
}

func TestAPodStandsInForALeaseThatMayNotBeRead(t *testing.T) {
	const running = "pod there/ca-0 runs it and Lease there/ca cannot be read"
	for name, c := range map[string]struct {
		edit func(*corev1.Pod)
		want string
	}{
		"from the chart":          {withArgs(), running},
		"from an example":         {func(pod *corev1.Pod) { pod.Labels = map[string]string{"app": "cluster-autoscaler"} }, running},
		"namespace in a variable": {withArgs("--namespace", "$(POD_NAMESPACE)"), running},
		"Lease known to be free":  {withArgs("--namespace=here"), free},
		"for another cluster":     {withArgs("--kubeconfig", "/etc/workload"), free},
		"not scheduled":           {func(pod *corev1.Pod) { pod.Spec.NodeName = "" }, free},
		"one of our own":          {func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "shardscaler:dev" }, free},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.fails = onlyLeasesIn("here")
				r.after(0, free)
				r.runPod(c.edit)
				if verdict := r.after(podSearchInterval, c.want); verdict.Alive != (c.want != free) {
					r.t.Errorf("got %+v", verdict)
				}
				expect.NoError(r.t, r.api.CoreV1().Pods("there").Delete(r.t.Context(), "ca-0", metav1.DeleteOptions{}))
				r.after(podSearchInterval, free)
			})
		})
	}
}

// Cluster Autoscaler's own ClusterRole may get its Lease in any namespace, but not list it.
func TestAPodLeadsToALeaseThatMayBeRead(t *testing.T) {
	inRig(t, func(r *rig) {
		r.fails = onlyLeasesIn("here", "there")
		r.runPod(withArgs("--kubeconfig=/etc/this-cluster"))
		r.refresh(0)
		r.after(0, held)
		expect.NoError(r.t, r.api.CoreV1().Pods("there").Delete(r.t.Context(), "ca-0", metav1.DeleteOptions{}))
		r.after(podSearchInterval, held)
		r.after(podSearchInterval, free)
	})
}
