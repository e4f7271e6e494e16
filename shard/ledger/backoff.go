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

// LastFailure returns when the back-off began, or was last renewed.
func (b Backoff) LastFailure() time.Time { return b.Until.Add(-b.Length.Duration) }

// TimedOut is the Reason of a group's back-off if an instance did not become a usable node in time.
const TimedOut = "timeout"

// BackoffPolicy says how long a group is backed off after failures.
type BackoffPolicy struct {
	Initial time.Duration `json:"Initial"`
	Max     time.Duration `json:"Max"`
	// Reset is how long a group must do well before it starts from Initial again.
	Reset time.Duration `json:"Reset"`
}

// Active says whether the group is backed off.
func (b Backoff) Active(now time.Time) bool { return now.Before(b.Until) }

// Fail returns the back-off after one more failure. It doubles only when the
// last back-off is over, since one bad order can fail instance by instance.
func (b Backoff) Fail(policy BackoffPolicy, now time.Time, reason, message string) Backoff {
	length := b.Length.Duration
	switch {
	case b.Active(now): // The length stays.
	case length == 0 || now.Sub(b.LastFailure()) > policy.Reset:
		length = policy.Initial
	default:
		length = min(2*length, policy.Max)
	}
	return Backoff{Until: now.Add(length), Length: metav1.Duration{Duration: length}, Reason: reason, Message: message}
}

// ShapeBackoff keeps a group from buying for one pod shape, because a purchase did not help such pods.
type ShapeBackoff struct {
	Backoff
	// NodeCreated dates the node that did not help. Only nodes at least as new can prove that others would.
	NodeCreated time.Time `json:"nodeCreated,omitzero"`
	// Failures counts the purchases that did not help.
	Failures int `json:"failures,omitempty"`
	// Lasting extends the back-off for as long as a pod from before that node waits.
	Lasting bool `json:"lasting,omitempty"`
}

// InForce says whether buying is still ruled out.
func (s ShapeBackoff) InForce(now time.Time) bool { return s.Lasting || s.Active(now) }
