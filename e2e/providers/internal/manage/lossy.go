//go:build e2e

package manage

import (
	"errors"
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// MakeLossy returns a function after each call of which one write succeeds, and its sender is not told.
func MakeLossy(config *rest.Config) (loseNextReply func()) {
	armed := new(atomic.Bool)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return lossyLink{next, armed} })
	return func() { armed.Store(true) }
}

type lossyLink struct {
	http.RoundTripper
	armed *atomic.Bool
}

func (l lossyLink) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(request)
	if err == nil && request.Method != http.MethodGet && response.StatusCode == http.StatusOK && l.armed.Swap(false) {
		return nil, errors.Join(errors.New("the reply was lost"), response.Body.Close())
	}
	return response, err
}
