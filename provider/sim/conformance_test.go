package sim

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/providertest"
)

func TestConformance(t *testing.T) {
	c := newCloud(t, GroupConfig{})
	var loseReply atomic.Bool
	lossy := c.api.Config()
	lossy.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if err == nil && r.Method == http.MethodPut && loseReply.CompareAndSwap(true, false) {
				return nil, errors.Join(errors.New("the reply was lost"), response.Body.Close())
			}
			return response, err
		})
	})
	providertest.Run(t, providertest.Cloud{
		Open:  func() provider.Provider { return New(kubernetes.NewForConfigOrDie(lossy), c.namespace, c.config) },
		Group: "g",
		NodeOf: func(instance string) string {
			nodes := c.nodes()
			return nodes[slices.IndexFunc(nodes, func(n corev1.Node) bool { return n.Spec.ProviderID == instance })].Name
		},
		Resize:        func(size int) { expect.NoError(t, c.apply(c.read().Target, size)) },
		LoseNextReply: func() { loseReply.Store(true) },
		RunOutOfStock: func() { c.config.Groups[0].Faults.Stockout = true },
		Update:        func() { c.config.Groups[0].Image = "next" },
		Quiet:         10 * time.Millisecond,
	})
}
