//go:build e2e

package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop"
)

const (
	maxReplicas = 7
	// slack is how far behind an undisturbed replica may be.
	slack = 3 * time.Second
	// watchDelay is how far behind its caches may be.
	watchDelay = 300 * time.Millisecond
)

var errUnreachable = errors.New("unreachable")

// process is one life of a replica. It is that replica's API transport and its provider.
type process struct {
	world *world
	slot  int
	name  string
	api   http.RoundTripper
	stop  context.CancelFunc

	stopping, dead           bool
	pausedUntil, cutOffUntil time.Time
	// lags is keyed by resource.
	lags map[string]lag
	// brokenWatches has the queries that it has followed, and does not now.
	brokenWatches map[string]bool
	// timedOutWatches has those that the API has ended, as it does every few minutes. Renewing one is no trouble.
	timedOutWatches map[string]bool
	// doubtFrom and doubtUntil span its latest run of troubles.
	doubtFrom, doubtUntil time.Time

	staleReadsUntil time.Time
	// readAt says when it last asked about each group.
	readAt map[*group]time.Time
	// renewedAt says when it last renewed each Lease as its holder.
	renewedAt map[string]time.Time
}

// start fills an empty slot, as a StatefulSet would.
func (w *world) start(slot int) {
	if !w.slots[slot] || slices.ContainsFunc(w.running(), func(p *process) bool { return p.slot == slot }) {
		return
	}
	api, options := w.connection(), w.options
	p := &process{
		world: w, slot: slot, name: fmt.Sprint("replica-", slot), api: api.Transport,
		lags: map[string]lag{}, brokenWatches: map[string]bool{}, timedOutWatches: map[string]bool{},
		readAt: map[*group]time.Time{}, renewedAt: map[string]time.Time{},
	}
	api.Transport, options.Election.Name = p, p.name
	w.processes = append(w.processes, p)
	w.tell(p.name, "starts with %d hashed shards", options.Shards)
	replica := expect.Must(loop.New(api, p.asProvider(), options))
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log{p}), textlogger.WithHeader(false)))
	ctx, stop := context.WithCancel(klog.NewContext(context.Background(), logger))
	p.stop = stop
	go func() {
		if err := replica.Run(ctx); !p.dead {
			w.tell(p.name, "exits: %v", err)
			p.kill()
			w.after(w.seconds(0, 3), func() { w.start(slot) })
		}
	}()
}

func (w *world) running() []*process {
	return those(w.processes, func(p *process) bool { return !p.dead })
}

// terminate is SIGTERM.
func (p *process) terminate() {
	p.world.tell("FAULT", "%s gets SIGTERM", p.name)
	p.stopping = true
	p.stop()
}

// kill is SIGKILL: nothing more gets out of the process.
func (p *process) kill() {
	p.dead = true
	p.stop()
}

// travel is a message's way into or out of the process. A pause holds it up
// whatever its deadline, as it would the code that was to notice the deadline.
func (p *process) travel() error {
	time.Sleep(p.world.seconds(0.001, 0.02))
	for ahead(p.pausedUntil) {
		time.Sleep(time.Until(p.pausedUntil))
	}
	if p.dead {
		return errUnreachable
	}
	return nil
}

// disturb notes that the process will not be up to date for a while, and returns until when.
func (p *process) disturb(duration time.Duration) time.Time {
	if !p.disturbed() {
		p.doubtFrom = time.Now()
	}
	until := time.Now().Add(duration)
	if until.After(p.doubtUntil) {
		p.doubtUntil = until
	}
	return until
}

func (p *process) disturbed() bool { return ahead(p.doubtUntil.Add(slack)) }

// horizon is the moment up to which the process can be held to have known everything.
func (p *process) horizon() time.Time {
	if p.disturbed() {
		return p.doubtFrom.Add(-slack)
	}
	return time.Now().Add(-slack)
}
