// Package memapi is a small in-memory Kubernetes API for real client-go clients.
//
// Unlike the fake clientset it refuses stale writes, orders all changes by one
// resourceVersion and streams watches, so it can show how replicas race. It opens
// no socket and starts no goroutine, and so works inside testing/synctest.
//
// It is an API server alone: no controller runs, so nothing schedules pods, finishes
// their deletion or fills in a PodDisruptionBudget's status. As on a real server, only
// a node keeps the status that it is created with. Specs are neither defaulted nor
// validated, and a namespace need not exist to be used.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package memapi

import (
	"errors"
	"io"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Server holds the objects of one cluster. It is safe for concurrent use.
type Server struct {
	store *store
	// served is guarded by the store's mutex.
	served    map[schema.GroupVersionResource]resource
	closed    chan struct{}
	closeOnce sync.Once
}

// New returns an empty cluster. Under testing/synctest, call it inside the bubble.
func New() *Server {
	return &Server{store: newStore(), served: builtIn(), closed: make(chan struct{})}
}

// Config returns a new, unthrottled client configuration, which the caller may change or wrap.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: "http://memapi.invalid", Transport: transport{s}, QPS: -1}
}

// Close ends every watch and makes later requests fail. It may be called more than once.
func (s *Server) Close() {
	s.closeOnce.Do(func() { close(s.closed) })
}

var errClosed = errors.New("the in-memory API is closed")

const versionInfo = `{"major":"1","minor":"37","gitVersion":"v1.37.0-memapi"}`

// transport serves each request on its caller's goroutine.
type transport struct{ server *Server }

func (t transport) RoundTrip(raw *http.Request) (*http.Response, error) {
	body, err := readBody(raw)
	if err != nil {
		return nil, err
	}
	select {
	case <-raw.Context().Done():
		return nil, raw.Context().Err()
	case <-t.server.closed:
		return nil, errClosed
	default:
	}
	format := negotiate(raw.Header.Get("Accept"))
	response, err := t.server.serve(raw, body, format)
	if err != nil {
		status := statusOf(err)
		if response, err = format.response(int(status.Code), status); err != nil {
			return nil, err
		}
	}
	response.Request = raw
	return response, nil
}

func readBody(raw *http.Request) ([]byte, error) {
	if raw.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(raw.Body)
	return body, errors.Join(err, raw.Body.Close())
}

func (s *Server) serve(raw *http.Request, body []byte, format format) (*http.Response, error) {
	if raw.URL.Path == "/version" {
		return bytesResponse(http.StatusOK, runtime.ContentTypeJSON, []byte(versionInfo)), nil
	}
	if match := discoveryPath.FindStringSubmatch(raw.URL.Path); match != nil {
		return s.discover(match[1], match[2])
	}
	r, err := s.parseRequest(raw, body)
	if err != nil {
		return nil, err
	}
	if r.options.Watch {
		stream, err := s.watch(raw.Context(), r, format)
		if err != nil {
			return nil, err
		}
		return streamResponse(http.StatusOK, format.MediaType, stream), nil
	}
	result, err := s.store.execute(r)
	if err != nil {
		return nil, err
	}
	if r.method == http.MethodPost {
		return format.response(http.StatusCreated, result)
	}
	return format.response(http.StatusOK, result)
}

// execute runs one request atomically.
func (s *store) execute(r request) (runtime.Object, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch r.route() {
	case "GET collection":
		return s.list(r)
	case "POST collection":
		return s.create(r)
	case "GET object", "GET status":
		return s.get(r)
	case "PUT object", "PUT status":
		return s.update(r)
	case "PATCH object", "PATCH status":
		return s.patch(r)
	case "DELETE object":
		return s.delete(r)
	case "POST binding":
		return s.bind(r)
	case "POST eviction":
		return s.evict(r)
	}
	return nil, apierrors.NewMethodNotSupported(r.resource.GroupResource(), r.route())
}
