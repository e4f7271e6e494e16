//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// requestManifest takes a name, and the template of the workers.
const requestManifest = `
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata: {name: %s}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets:
  - {count: 1, podTemplateRef: {name: driver}}
  - {count: 2, podTemplateRef: {name: %s}}
`

func TestAProvisioningRequestGetsAllItsNodesOrNone(t *testing.T) {
	s := newStory(t, group("cpu", ownShard), group("gpu", ownShard, withGPUs(1), slowBoot), group("rare", ownShard, faulty(sim.Faults{Stockout: true})))
	client := dynamic.NewForConfigOrDie(s.Config)
	definitions := client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	requests := client.Resource(schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1", Resource: "provisioningrequests"}).Namespace(s.Namespace)
	t.Cleanup(s.create(definitions, autoscalingDefinition("ProvisioningRequest", "v1")))
	consumer := annotated("autoscaling.x-k8s.io/consume-provisioning-request", "train")
	driver, worker := app("driver", onPool("cpu"), wholeNode, consumer), app("worker", onPool("gpu"), gpus("1"), consumer)
	for _, pod := range []corev1.PodTemplateSpec{driver, worker, app("rare", onPool("rare"), wholeNode)} {
		template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Template: pod}
		expect.Must(s.Client.CoreV1().PodTemplates(s.Namespace).Create(s.ctx, template, metav1.CreateOptions{}))
	}
	// With the default timers, only a node that is given back goes within the test.
	s.start(3, "--enable-provisioning-requests")

	removeRequest := s.create(requests, fmt.Sprintf(requestManifest, "short", "rare"))
	s.until(bought("cpu").is(1), size("*").is(0), nodes("*").is(0), hasReason(requests, "short", "CapacityIsNotFound"))
	removeRequest()

	s.create(requests, fmt.Sprintf(requestManifest, "train", "worker"))
	s.until(nodes("cpu").is(1), bought("gpu").is(2))
	s.kill(s.coordinator())
	s.settles(hasReason(requests, "train", "CapacityIsUpcoming"), size("*").is(3))
	s.finishBooting()
	s.until(hasReason(requests, "train", "CapacityIsProvisioned"))
	s.deploy(1, driver)
	s.deploy(3, worker)
	s.settles(running("driver").is(1), running("worker").is(2), pending("worker").is(1), bought("cpu").is(2), bought("gpu").is(2))
}

// hasReason is true if one of a request's conditions has the reason.
func hasReason(requests dynamic.ResourceInterface, name, reason string) fact {
	return func(s *story) error {
		request, err := requests.Get(s.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		conditions, _, _ := unstructured.NestedSlice(request.Object, "status", "conditions")
		if !strings.Contains(fmt.Sprint(conditions), "reason:"+reason+" ") {
			return fmt.Errorf("request %s has the conditions %v, want the reason %s", name, conditions, reason)
		}
		return nil
	}
}
