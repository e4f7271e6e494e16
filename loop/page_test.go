package loop_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func (r *replica) wantOnPage(t *testing.T, path string, parts ...string) {
	t.Helper()
	_, text := r.get(path)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s of %s lacks %q:\n%s", path, r.name, part, text)
		}
	}
}

func TestEveryReplicasPageShowsTheWholeCluster(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(2)
		c.demand(2, "a")
		pass(5 * time.Second)
		for _, r := range c.replicas {
			r.wantOnPage(t, "/", "held by replica-0", "held by replica-1", "bought, and not usable yet", "for 2 pending pods")
		}
		status, _ := c.replicas[0].get("/metric")
		expect.Equal(t, "status of another path", status, http.StatusNotFound)

		c.replicas[0].disconnect()
		pass(time.Minute)
		c.replicas[0].wantOnPage(t, "/", "What follows may be out of date")
	})
}

func TestThePageAnnouncesAReplicasDeathForAWhile(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(2)
		c.replicas[1].wantOnPage(t, "/", "Healthy.", "2 replicas running")
		c.replicas[0].crash()
		pass(30 * time.Second)
		c.replicas[1].wantOnPage(t, "/", "Needs attention: replica-0 gone.", "1 replica running")
		pass(16 * time.Minute)
		c.replicas[1].wantOnPage(t, "/", "Healthy.", "1 replica running")
	})
}
