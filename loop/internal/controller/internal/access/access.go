// Package access holds what the controllers share: the ways to read the cluster.
package access

import (
	"time"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

const (
	// ParallelCalls bounds the requests that one controller has open at the API server.
	ParallelCalls = 16
	// PollInterval is the pause between two checks of the caches.
	PollInterval = 200 * time.Millisecond
	// BusyInterval is the time between reconciles while a change is on its way, or after an error.
	BusyInterval = time.Second
	// ReadTimeout bounds the reads of one reconcile, at the provider and the API server together.
	ReadTimeout = 30 * time.Second
)

// Views supplies views of the cluster.
type Views interface {
	// Latest returns an up-to-date view.
	Latest() *view.View
	// Changed fires when anything that a view holds has changed, except for ordinary pods that come and go.
	Changed() *wake.Signal
	// Recent may return a view that is a moment old, which makes it cheap to poll.
	Recent() *view.View
}
