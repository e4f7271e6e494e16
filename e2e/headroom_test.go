//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestHeadroomGrowsFromZeroAndDoesNotFlap(t *testing.T) {
	s := newStory(t, group("a", ownShard, inPool("user"), maxSize(2)), group("b", ownShard, inPool("user"), maxSize(4)), group("other", ownShard))
	s.start(3, briskScaleDown)

	s.configure("headroom: [{name: users, nodeSelector: {pool: user}, pod: {cpu: 1}, count: 6}]")
	s.settles(nodes("*").is(2), bought("*").is(2), everMarked("*").is(0), created("*").is(0))

	// Twelve pods and six spare places are five nodes, more than either group may have.
	s.deploy(12, app("user", onPool("user")))
	s.until(running("user").is(12), bought("*").is(5))

	s.configure("headroom: [{name: users, nodeSelector: {pool: user}, pod: {cpu: 1}, freePercent: 25}]")
	s.settles(metric("shardscaler_headroom_pods").is(4), nodes("*").is(4), running("user").is(12), bought("*").is(5), bought("other").is(0))

	s.scale("user", 0)
	s.until(nodes("*").is(0), bought("*").is(5))
}

func TestHeadroomKeepsToItsWindowsAndPrePullsImages(t *testing.T) {
	const image = "registry.example.com/course/notebook:2.1"
	s := newStory(t, group("morning"), group("evening"))
	opening := func(in time.Duration) string {
		at := time.Now().UTC().Add(in)
		return fmt.Sprintf(`windows: [{cron: "%d %d * * *", duration: 2h}]`, at.Minute(), at.Hour())
	}
	s.start(3, briskScaleDown)

	s.configure("headroom:",
		"- {name: morning, nodeSelector: {pool: morning}, pod: {cpu: 1}, count: 4, prePull: ['"+image+"'], "+opening(-time.Hour)+"}",
		"- {name: evening, nodeSelector: {pool: evening}, pod: {cpu: 1}, count: 4, "+opening(10*time.Hour)+"}")
	pullers := podsThat("holding the image", "*", func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		return owner.Kind == "DaemonSet" && owner.Name == "shardscaler-prepull-morning" && pod.Status.Phase == corev1.PodRunning &&
			slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == image })
	})
	// The puller's sliver of a core costs each node one of its four places.
	s.settles(nodes("morning").is(2), pullers.is(2), bought("morning").is(2), bought("evening").is(0))

	s.configure("headroom: []")
	s.until(daemonSets.is(0), nodes("*").is(0))
}

var daemonSets = measure{name: "DaemonSets", read: func(s *story) (int, error) {
	list, err := s.Client.AppsV1().DaemonSets(s.Namespace).List(s.ctx, metav1.ListOptions{})
	return len(list.Items), err
}}

// autoscalingDefinition is the CustomResourceDefinition of one of Cluster Autoscaler's namespaced kinds, without a schema.
func autoscalingDefinition(kind, version string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.autoscaling.x-k8s.io}
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - name: %[3]s
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, kind, strings.ToLower(kind)+"s", version)
}

const halfOfWeb = `
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: half-of-web}
spec: {scalableRef: {apiGroup: apps, kind: ReplicaSet, name: web}, percentage: 50}
`

func TestACapacityBufferIsHonouredOnceItsKindIsInstalled(t *testing.T) {
	s := newStory(t, group("web"))
	s.deploy(8, app("web"))
	s.start(3, briskScaleDown)
	s.until(running("web").is(8), bought("web").is(2))

	client := dynamic.NewForConfigOrDie(s.Config)
	definitions := client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	buffers := client.Resource(schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1beta1", Resource: "capacitybuffers"})
	t.Cleanup(s.create(definitions, autoscalingDefinition("CapacityBuffer", "v1beta1")))
	removeBuffer := s.create(buffers.Namespace(s.Namespace), halfOfWeb)
	s.settles(nodes("web").is(3), bought("web").is(3), created("*").is(8), metric("shardscaler_headroom_pods", "half-of-web").is(4))

	hasStatus := func(replicas int64, limited string) fact {
		return func(*story) error {
			buffer, err := buffers.Namespace(s.Namespace).Get(s.ctx, "half-of-web", metav1.GetOptions{})
			if err != nil {
				return err
			}
			count, _, _ := unstructured.NestedInt64(buffer.Object, "status", "replicas")
			conditions, _, _ := unstructured.NestedSlice(buffer.Object, "status", "conditions")
			var statuses []any
			for _, c := range conditions {
				statuses = append(statuses, c.(map[string]any)["status"])
			}
			if count != replicas || !slices.Equal(statuses, []any{"True", "True", limited}) {
				return fmt.Errorf("the status is %v", buffer.Object["status"])
			}
			return nil
		}
	}
	s.until(hasStatus(4, "False"))

	quotas := s.Client.CoreV1().ResourceQuotas(s.Namespace)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "cores"}}
	quota.Spec.Hard = corev1.ResourceList{"requests.cpu": resource.MustParse("10")}
	quota = expect.Must(quotas.Create(s.ctx, quota, metav1.CreateOptions{}))
	// Not every control plane runs the controller that would write this.
	status := `{"status": {"hard": {"requests.cpu": "10"}, "used": {"requests.cpu": "8"}}}`
	expect.Must(quotas.Patch(s.ctx, quota.Name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status"))
	s.until(hasStatus(2, "True"), metric("shardscaler_headroom_pods", "half-of-web").is(2))

	removeBuffer()
	s.until(nodes("web").is(2), evicted("*").is(0))
}

// create waits for the object's kind to be served. The function that it returns waits for the object to be gone.
func (s *story) create(resource dynamic.ResourceInterface, manifest string) (remove func()) {
	s.t.Helper()
	var object unstructured.Unstructured
	expect.NoError(s.t, yaml.Unmarshal([]byte(manifest), &object))
	s.until(func(*story) error {
		_, err := resource.Create(s.ctx, &object, metav1.CreateOptions{})
		return err
	})
	return func() {
		s.until(func(*story) error {
			err := resource.Delete(s.ctx, object.GetName(), metav1.DeleteOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return cmp.Or(err, fmt.Errorf("%s is still there", object.GetName()))
		})
	}
}
