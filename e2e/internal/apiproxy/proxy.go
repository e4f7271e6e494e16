// Package apiproxy stands between replicas and the API server, on loopback. It
// records their writes, holds chosen ones up, and cuts a replica off.
package apiproxy

import (
	"crypto/rand"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// Proxy passes on what comes through its links, with the test's credentials.
type Proxy struct {
	t        *testing.T
	token    string
	upstream http.RoundTripper
	forward  *httputil.ReverseProxy

	mu     sync.Mutex
	writes []string
	traps  []*Trap
}

// New returns a proxy that has no link yet.
func New(t *testing.T, api *rest.Config) *Proxy {
	t.Helper()
	target, err := url.Parse(api.Host)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{t: t, token: rand.Text()}
	if p.upstream, err = rest.TransportFor(api); err != nil {
		t.Fatal(err)
	}
	p.forward = &httputil.ReverseProxy{
		Transport: p, FlushInterval: -1, ErrorLog: silent,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
	}
	return p
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+p.token {
		http.Error(w, "not one of this test's replicas", http.StatusUnauthorized)
		return
	}
	p.forward.ServeHTTP(w, r)
}

// RoundTrip is the way from the proxy to the API server.
func (p *Proxy) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if trap := p.record(request.Method + " " + request.URL.Path); trap != nil {
			return trap.hold(request)
		}
	}
	return p.upstream.RoundTrip(request)
}

// record returns the trap that a write falls into, if any.
func (p *Proxy) record(write string) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes = append(p.writes, write)
	for _, trap := range p.traps {
		if trap.pattern.MatchString(write) {
			trap.holding.Add(1)
			return trap
		}
	}
	return nil
}

// Writes returns the method and path of every request so far that was not a GET.
func (p *Proxy) Writes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.writes)
}
