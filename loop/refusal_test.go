package loop_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const exceeded = "exceeded quota: objects, requested: count/configmaps=1"

// limitConfigMaps refuses, as a ResourceQuota does, to create those whose manifests have the text.
func (c *cluster) limitConfigMaps(text string) (lift func()) {
	var lifted atomic.Bool
	c.intercept = func(request *http.Request) *http.Response {
		if lifted.Load() || request.Method != http.MethodPost || request.URL.Path != "/api/v1/namespaces/"+namespace+"/configmaps" ||
			!bytes.Contains(expect.Must(io.ReadAll(expect.Must(request.GetBody()))), []byte(text)) {
			return nil
		}
		status := apierrors.NewForbidden(corev1.Resource("configmaps"), "x", errors.New(exceeded)).Status()
		status.Kind, status.APIVersion = "Status", "v1"
		return &http.Response{
			StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}},
			Body: io.NopCloser(bytes.NewReader(expect.Must(json.Marshal(status)))), Request: request,
		}
	}
	return func() { lifted.Store(true) }
}

func TestAQuotaThatRefusesAGroupRecordIsNamedEverywhere(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		lift := c.limitConfigMaps("shardscaler-group-")
		c.start(2)
		c.addPending("web", 1, "a", nil)
		c.takeWrites("", true)
		pass(2 * time.Minute)
		// It is renewed every 30 s, from 0 to 120. Both replicas may try in the same instant, and one of them conflicts.
		if writes := len(c.takeWrites("shardscaler-setup", true)); writes > 2*5 {
			t.Errorf("got %d writes to share the refusal, want one of each replica in 30 s at most", writes)
		}
		e := c.explainer()
		wantIn(t, e.Status().Problems, "refuses to store ConfigMap shardscaler-group-", exceeded)
		wantIn(t, e.Status().Groups[0].Notes, "its record cannot be stored", exceeded)
		wantIn(t, expect.Must(e.Pod("default", "web-0")).Groups[0].Message, exceeded)
		c.wantEvent("NotTriggerScaleUp", exceeded)
		c.wantEvent("StateNotWritten", exceeded)

		lift()
		pass(15 * time.Second)
		c.wantBought(1)
		expect.Equal(t, "problems", len(c.explainer().Status().Problems), 0)
	})
}

func TestThePageNamesAQuotaThatRefusesAllState(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.limitConfigMaps("shardscaler-")
		c.start(1)
		c.replicas[0].wantOnPage(t, "/", exceeded)
	})
}
