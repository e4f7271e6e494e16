//go:build e2e

package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// lag holds up one watch: wholly if it is stalled, or else event by event.
type lag struct {
	until   time.Time
	stalled bool
}

// RoundTrip is the network between a process and the API.
func (p *process) RoundTrip(request *http.Request) (*http.Response, error) {
	w, at := p.world, request.URL.Path
	if strings.Contains(at, "/events") {
		// The log says the same, and a refusal is not tried again.
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	}
	if strings.Contains(request.URL.RawQuery, "watch=true") {
		return p.watch(request)
	}
	writes := request.Method != http.MethodGet
	if writes && !strings.HasSuffix(at, "/eviction") {
		// It may land after its sender has given up. An eviction is taken not to.
		request = request.WithContext(context.WithoutCancel(request.Context()))
	}
	w.spring(p, at)
	response, err := p.send(request)
	if err != nil {
		return nil, err
	}
	if writes && response.StatusCode < http.StatusMultipleChoices && !isDryRun(request) && !w.over {
		body := expect.Must(io.ReadAll(response.Body))
		response.Body = io.NopCloser(bytes.NewReader(body))
		w.written(p, request, body)
	}
	w.spring(p, at)
	if writes && p.losesReply(at) || p.travel() != nil || ahead(p.cutOffUntil) {
		return nil, errUnreachable
	}
	return response, nil
}

// isDryRun knows both ways in which an eviction can ask for one.
func isDryRun(request *http.Request) bool {
	if !strings.HasSuffix(request.URL.Path, "/eviction") {
		return false
	}
	body := expect.Must(io.ReadAll(expect.Must(request.GetBody())))
	options := expect.Must(runtime.Decode(scheme.Codecs.UniversalDeserializer(), body)).(*policyv1.Eviction).DeleteOptions
	return request.URL.Query().Has("dryRun") || options != nil && len(options.DryRun) > 0
}

func (p *process) send(request *http.Request) (*http.Response, error) {
	if err := p.travel(); err != nil {
		return nil, err
	}
	if ahead(p.cutOffUntil) {
		time.Sleep(p.world.seconds(0, 2))
		return nil, errUnreachable
	}
	p.world.note(p.name, request.Method, request.URL.Path)
	return p.api.RoundTrip(request)
}

func (p *process) losesReply(to string) bool {
	if !ahead(p.world.lossUntil) || !p.world.chance(30) {
		return false
	}
	p.world.tell("FAULT", "%s gets no reply from %s", p.name, path.Base(to))
	p.disturb(0)
	return true
}

func (p *process) watch(request *http.Request) (*http.Response, error) {
	query := request.URL.Path + request.URL.Query().Get("fieldSelector")
	if !p.timedOutWatches[query] {
		p.brokenWatches[query] = true
	}
	delete(p.timedOutWatches, query)
	response, err := p.send(request)
	if err != nil {
		p.brokenWatches[query] = true
		return nil, err
	}
	if delete(p.brokenWatches, query); response.StatusCode == http.StatusOK {
		response.Body = &stream{ReadCloser: response.Body, process: p, query: query, resource: path.Base(request.URL.Path)}
	}
	return response, nil
}

// stream is the body of a watch, which hands on one event at a time.
type stream struct {
	io.ReadCloser
	*process
	query, resource string
	buffer          [2048]byte
	left            []byte
}

func (s *stream) Read(into []byte) (int, error) {
	if len(s.left) == 0 {
		n, err := s.ReadCloser.Read(s.buffer[:])
		if err != nil {
			s.timedOutWatches[s.query] = errors.Is(err, io.EOF)
			return 0, err
		}
		if lag := s.lags[s.resource]; lag.stalled {
			time.Sleep(time.Until(lag.until))
		} else if ahead(lag.until) {
			time.Sleep(min(time.Until(lag.until), s.world.seconds(0, 4)))
		}
		if s.travel() != nil || ahead(s.cutOffUntil) {
			return 0, errUnreachable
		}
		s.left = s.buffer[:n]
	}
	n := copy(into, s.left)
	s.left = s.left[n:]
	return n, nil
}

func (s *stream) Close() error {
	if !s.timedOutWatches[s.query] {
		s.brokenWatches[s.query] = true
	}
	return s.ReadCloser.Close()
}
