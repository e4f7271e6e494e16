package ledger

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Backoff keeps orders away from a group that failed to deliver.
type Backoff struct {
	Until  time.Time       `json:"until"`
	Length metav1.Duration `json:"length"`
	// Reason is a short code; Message is for people.
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// BackoffPolicy says how long a group rests after failures.
type BackoffPolicy struct {
	Initial, Max time.Duration
	// Reset is how long a group must do well before it starts from Initial again.
	Reset time.Duration
}

// Active says whether the group is resting.
func (b Backoff) Active(now time.Time) bool { return now.Before(b.Until) }

// Fail returns the back-off after one more failure. It doubles only when the
// last rest is over, since one bad purchase can fail machine by machine.
func (b Backoff) Fail(policy BackoffPolicy, now time.Time, reason, message string) Backoff {
	length := b.Length.Duration
	switch failed := b.Until.Add(-length); {
	case b.Active(now):
	case length == 0 || now.Sub(failed) > policy.Reset:
		length = policy.Initial
	default:
		length = min(2*length, policy.Max)
	}
	return Backoff{Until: now.Add(length), Length: metav1.Duration{Duration: length}, Reason: reason, Message: message}
}
