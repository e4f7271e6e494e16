package apiproxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
)

// Moment is where on its way a write is held up.
type Moment int

const (
	// Unsent writes have not reached the API server. They do on release, even if their sender is dead by then.
	Unsent Moment = iota
	// Unanswered writes have taken effect, and their sender does not know.
	Unanswered
)

// Trap holds up the writes that match a pattern.
type Trap struct {
	proxy   *Proxy
	pattern *regexp.Regexp
	moment  Moment

	sprung   atomic.Bool
	holding  sync.WaitGroup
	released context.Context
	release  context.CancelFunc
}

// Trap sets one on all links. The regular expression is matched against the lines of Writes.
func (p *Proxy) Trap(moment Moment, pattern string) *Trap {
	trap := &Trap{proxy: p, pattern: regexp.MustCompile(pattern), moment: moment}
	trap.released, trap.release = context.WithCancel(context.Background())
	p.t.Cleanup(trap.Release)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, trap)
	return trap
}

func (t *Trap) String() string { return t.pattern.String() }

// Sprung says whether a write has been caught.
func (t *Trap) Sprung() bool { return t.sprung.Load() }

// Disarm lets later writes pass. Those that were caught stay so.
func (t *Trap) Disarm() {
	t.proxy.mu.Lock()
	defer t.proxy.mu.Unlock()
	t.proxy.traps = slices.DeleteFunc(t.proxy.traps, func(other *Trap) bool { return other == t })
}

// Release disarms the trap, and waits until the API server has answered all that it held.
func (t *Trap) Release() {
	t.Disarm()
	t.release()
	t.holding.Wait()
}

func (t *Trap) hold(request *http.Request) (*http.Response, error) {
	defer t.holding.Done()
	request = request.Clone(context.WithoutCancel(request.Context()))
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	if t.moment == Unsent {
		t.spring()
	} else {
		defer t.spring()
	}
	return t.proxy.upstream.RoundTrip(request)
}

func (t *Trap) spring() {
	t.sprung.Store(true)
	<-t.released.Done()
}
