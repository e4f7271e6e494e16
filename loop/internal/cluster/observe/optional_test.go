package observe

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// watchOneQuota installs the API with one object.
func (r *rig) watchOneQuota() *optional.Client {
	api := optional.CapacityQuotas
	version := schema.GroupVersion{Group: api.Group, Version: api.Versions[0]}
	r.server.Install(version.WithKind(api.Kind), api.Resource)
	quota := &optional.Object{}
	quota.SetGroupVersionKind(version.WithKind(api.Kind))
	quota.SetName("q")
	objects := dynamic.NewForConfigOrDie(r.server.Config()).Resource(version.WithResource(api.Resource))
	expect.Must(objects.Create(r.t.Context(), quota, metav1.CreateOptions{}))

	config := r.server.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return gate{r, next} })
	client := expect.Must(optional.NewClient(config))
	r.options.APIs = []*optional.API{api}
	r.WatchOptional(client)
	return client
}

func TestAForbiddenOptionalAPIIsOneProblemAndStopsNothing(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		client := r.watchOneQuota()
		r.refuse(http.StatusForbidden, "capacityquotas", "list", "stream", "watch")
		expect.NoError(t, r.start())
		time.Sleep(time.Hour)
		expect.NoError(t, r.Healthy())
		expect.Equal(t, "problems", client.Problems(), []string{
			"no CapacityQuota can be read: allow the replicas to list and watch capacityquotas.autoscaling.x-k8s.io",
		})

		r.refuse(0, "capacityquotas", "list", "stream", "watch")
		time.Sleep(2 * time.Minute)
		expect.Equal(t, "quotas once it is allowed", len(r.inputs().Quotas), 1)
		expect.Equal(t, "problems then", len(client.Problems()), 0)

		r.refuse(http.StatusForbidden, "capacityquotas", "list", "stream", "watch")
		time.Sleep(time.Hour)
		expect.Equal(t, "quotas that are remembered", len(r.inputs().Quotas), 1)
	})
}

func TestAReplicaDoesNotStartWithoutItsQuotasInAnOutage(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.watchOneQuota()
		r.refuse(http.StatusInternalServerError, "capacityquotas", "list", "stream", "watch")
		if r.start() == nil {
			t.Error("it started as if there were no quotas")
		}
	})
}

func TestAStatusIsWrittenOnlyIfItChangesAndKeepsOtherFields(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		client := r.watchOneQuota()
		expect.NoError(t, r.start())
		type first struct {
			A string `json:"a,omitempty"`
		}
		type second struct {
			B string `json:"b,omitempty"`
		}
		latest := func() *optional.Object { return r.inputs().Quotas[0].Object }
		setA := func(object *optional.Object, value string) error {
			return optional.UpdateStatus(t.Context(), client, optional.CapacityQuotas, object, func(s *first) { s.A = value })
		}
		stale := latest()
		expect.NoError(t, setA(latest(), "1"))
		expect.NoError(t, setA(latest(), "1"))
		expect.Equal(t, "writes", r.count("list status"), 1)
		expect.NoError(t, setA(stale, "stale"))
		expect.NoError(t, optional.UpdateStatus(t.Context(), client, optional.CapacityQuotas, latest(), func(s *second) { s.B = "2" }))
		expect.Equal[any](t, "the status", latest().Object["status"], map[string]any{"a": "1", "b": "2"})
		expect.NoError(t, setA(latest(), ""))
		expect.Equal[any](t, "the status without a", latest().Object["status"], map[string]any{"b": "2"})

		r.refuse(http.StatusForbidden, "status", "list")
		expect.Equal(t, "a forbidden write fails", setA(latest(), "3") != nil, true)
		expect.Equal(t, "problems", len(client.Problems()), 1)
	})
}
