package ledger

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// A refusal that goes on is renewed, so that one which nobody repeats can be left to expire.
	refusalRenewal, refusalLifetime = 30 * time.Second, 90 * time.Second
	maxRefusalText                  = 500
)

// Refusal is a write of the shared state that the API server has forbidden, as a ResourceQuota or an admission policy does.
type Refusal struct {
	ConfigMap string    `json:"configMap"`
	Cause     string    `json:"cause"`
	Time      time.Time `json:"time"`
}

func (r Refusal) String() string {
	return fmt.Sprintf("the API server refuses to store ConfigMap %s: %s", r.ConfigMap, r.Cause)
}

// Refusal returns one that some replica has met lately, and that has not ended.
func (s *State) Refusal(now time.Time) (latest Refusal, found bool) {
	latest = s.OwnRefusal
	if s.Setup != nil && s.Setup.Refusal.Time.After(latest.Time) {
		latest = s.Setup.Refusal
	}
	return latest, now.Sub(latest.Time) < refusalLifetime
}

// trackRefusal takes the outcome of a write. It keeps one refusal at a time, so that any number of refused
// objects cause one more write in a refusalRenewal. The Setup tells the other replicas and the commands.
func (s *Store) trackRefusal(ctx context.Context, name string, outcome error) {
	next := Refusal{ConfigMap: name}
	if apierrors.IsForbidden(outcome) {
		cause := strings.TrimPrefix(outcome.Error(), fmt.Sprintf("configmaps %q is forbidden: ", name))
		next.Cause, next.Time = fmt.Sprintf("%.*s", maxRefusalText, cause), time.Now().UTC()
	} else if outcome != nil {
		return
	}
	if !s.updateOwnRefusal(next) || name == setupName || s.State().Setup == nil {
		return
	}
	// If this fails too, the replica's own page and events still tell of it.
	_ = s.UpdateSetup(ctx, func(_ *State, setup *Setup) error {
		setup.Refusal, _ = setup.Refusal.after(next) // Another replica may have come first.
		return nil
	})
}

// after returns the refusal to keep after a write, which has no Time if it succeeded.
func (r Refusal) after(write Refusal) (next Refusal, changed bool) {
	switch {
	case write.Time.IsZero() && write.ConfigMap == r.ConfigMap:
		return Refusal{}, true
	case !write.Time.IsZero() && write.Time.Sub(r.Time) >= refusalRenewal:
		return write, true
	}
	return r, false
}

// updateOwnRefusal decides under the lock, since the writes of many groups are refused at once.
func (s *Store) updateOwnRefusal(write Refusal) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, _ := s.state.Refusal(write.Time)
	next, changed := known.after(write)
	if changed {
		s.state = new(*s.state)
		s.state.OwnRefusal = next
		s.Changed.Fire()
	}
	return changed
}
