package loop_test

import (
	"io"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestDeploymentsAreWatchedOnlyForSurgeAndAMissingPermissionIsOneProblem(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 1)}, func(t *testing.T, c *cluster) {
		var requests atomic.Int64
		c.intercept = func(request *http.Request) *http.Response {
			if path.Base(request.URL.Path) != "deployments" {
				return nil
			}
			requests.Add(1)
			return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader("")), Request: request}
		}
		c.start(2)
		pass(time.Minute)
		expect.Equal(t, "requests without the option", requests.Load(), 0)

		configMaps := c.api.CoreV1().ConfigMaps(namespace)
		live := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: config.LiveName}, Data: map[string]string{config.LiveKey: "groups: [{match: a, surge: true}]"},
		}
		expect.Must(configMaps.Create(t.Context(), live, metav1.CreateOptions{}))
		pass(2 * time.Minute)
		var problems []string
		for _, event := range expect.Must(c.api.CoreV1().Events("").List(t.Context(), metav1.ListOptions{})).Items {
			if event.Type == corev1.EventTypeWarning {
				problems = append(problems, event.Reason)
			}
		}
		expect.Equal(t, "warnings", problems, []string{"SurgeUnavailable"})
		ownership, _ := c.replicas[0].Status()
		expect.Equal(t, "the shard has a holder", ownership.Holders["a"] != "", true)

		expect.NoError(t, configMaps.Delete(t.Context(), config.LiveName, metav1.DeleteOptions{}))
		pass(time.Minute)
		before := requests.Load()
		pass(5 * time.Minute)
		expect.Equal(t, "requests once the option is off again", requests.Load()-before, 0)
	})
}
