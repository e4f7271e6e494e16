//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// The simulated cloud is in etcd too, and so goes back with it. The story's own watches
// may not survive the restore, so the facts after it are those that are read directly.
func TestBuyingGoesOnAfterARestoreOfEtcd(t *testing.T) {
	for name, bumpRevision := range map[string]bool{"as it was": false, "with the revision bumped": true} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, group("new", ownShard, slowBoot))
			s.deploy(1, app("web", wholeNode, onPool("new")))
			s.start(2, shortLeases, "--settle-time=8s")
			s.until(sharedOut, bought("new").is(1))
			restore := s.BackUpEtcd()

			s.passRevisions(1500)
			s.scale("web", 4)
			s.until(bought("new").is(4))
			restore(bumpRevision)

			// The three pods that the restore has undone must not be bought for.
			s.until(event("StateReset", "etcd was restored"), bought("new").is(1))
			s.scale("web", 2)
			s.settles(sharedOut, bought("new").is(2), healthy)
		})
	}
}

// passRevisions takes etcd further than a restored one will come by itself in the time of a test.
func (s *story) passRevisions(count int) {
	s.t.Helper()
	configMaps := s.Client.CoreV1().ConfigMaps(s.Namespace)
	counter, err := configMaps.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "counter"}}, metav1.CreateOptions{})
	for i := 0; err == nil && i < count; i++ {
		counter.Data = map[string]string{"count": fmt.Sprint(i)}
		counter, err = configMaps.Update(s.ctx, counter, metav1.UpdateOptions{})
	}
	expect.NoError(s.t, err)
}
