// Package reason defines every reason that the planners give for not adding or removing a node.
// To add one, define it here and list its code in docs/reference/commands.md.
package reason

// Reason says why something does not happen. Reasons are compared with ==.
type Reason struct {
	// Code is for programs, and never changes. Reasons about different subjects may share one.
	Code string
	// Message is for people. Each list of reasons says which sentence it completes.
	Message string
	// Remedy is what an operator can do, if anything.
	Remedy string
}

// None is the zero Reason: nothing stands in the way.
var None Reason

func (r Reason) String() string { return r.Message }

// Because adds a cause to the message. The result is not == to r.
func (r Reason) Because(cause string) Reason {
	r.Message += ": " + cause
	return r
}

const (
	markSafe  = "annotate the pod cluster-autoscaler.kubernetes.io/safe-to-evict=true"
	reportBug = "report it, with the stack from a replica's log"
)
