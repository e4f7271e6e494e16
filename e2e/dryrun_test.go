//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

func TestADryRunNeedsOnlyReadAccessAndSaysWhatItWouldDo(t *testing.T) {
	s := newStory(t, group("wanted"), group("idle", startingWith(2)))
	s.place(1, app("web", onPool("idle")), "idle")
	s.deploy(8, app("job", onPool("wanted")))
	s.until(pending("job").is(8))
	reader := s.KubeconfigFor(rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}})
	s.flags = append(strings.Fields(usualFlags+" "+briskScaleDown+" --dry-run"), "--cloud-config="+s.cloudFile, "--kubeconfig="+reader)
	s.join()
	shadow := s.awake[0]

	wouldBuy := metric("shardscaler_dry_run_nodes", `action="buy"`, ofGroup("wanted"))
	s.until(wouldBuy.is(2), metric("shardscaler_dry_run_nodes", `action="remove"`, ofGroup("idle")).is(1))
	s.settles(wouldBuy.is(2), bought("*").is(0), everMarked("*").is(0), ended("*").is(0), func(*story) error {
		page, err := get(shadow, "/")
		if !strings.Contains(page, "for 8 pending pods") {
			err = errors.Join(err, fmt.Errorf("the page lacks the purchase:\n%s", page))
		}
		return err
	})

	// A live autoscaler does the work, and the dry run follows.
	s.flags = append(strings.Fields(usualFlags), "--cloud-config="+s.cloudFile)
	before := shadow.Log()
	s.join()
	s.until(running("job").is(8), bought("*").is(2), wouldBuy.is(0))
	// The simulated cloud moves its machines along in whoever reads it, so later refusals are its own.
	if !strings.Contains(before, "Dry run: would buy") || !strings.Contains(before, "Dry run: would remove") ||
		strings.Contains(before, "forbidden") || strings.Contains(before, "this is a dry run") {
		t.Errorf("want both decisions in the log, and no attempt at a write:\n%s", before)
	}
}
