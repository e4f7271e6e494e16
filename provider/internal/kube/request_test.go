package kube

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/provider"
)

func TestWriteIsSentOnceAndItsOutcomeSorted(t *testing.T) {
	for code, want := range map[int]struct{ refused, stale bool }{
		http.StatusOK:                  {},
		http.StatusForbidden:           {refused: true},
		http.StatusTooManyRequests:     {refused: true},
		http.StatusConflict:            {refused: true, stale: true},
		http.StatusRequestTimeout:      {},
		http.StatusInternalServerError: {},
		http.StatusGatewayTimeout:      {},
	} {
		var sent atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			sent.Add(1)
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(code)
		}))
		t.Cleanup(server.Close)
		client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: server.URL}))
		if err != nil {
			t.Fatal(err)
		}
		err = Write(t.Context(), client.Put().AbsPath("/thing").Body([]byte("{}")))
		if sent.Load() != 1 || (err == nil) != (code == http.StatusOK) || errors.Is(err, provider.ErrRefused) != want.refused || errors.Is(err, provider.ErrStale) != want.stale {
			t.Errorf("status %d: got %v after %d requests, want %+v after one", code, err, sent.Load(), want)
		}
	}
}
