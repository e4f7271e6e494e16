// Package kubeconfig makes client configurations whose credentials follow a file.
package kubeconfig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// rereadEvery is the shortest time between two reads of a kubeconfig.
const rereadEvery = 10 * time.Second

// Load returns a configuration whose credentials follow the file. client-go reloads those that
// a kubeconfig names by their path, but not those written into it, as Cluster API's certificates are.
func Load(server, file string) (*rest.Config, error) {
	k := &kubeconfig{server: server, file: file}
	loaded, err := k.load(k.read())
	if err != nil {
		return nil, err
	}
	// The scheme of a bare host:port depends on the TLS settings, which are not passed on.
	address, _, err := rest.DefaultServerUrlFor(loaded)
	if err != nil {
		return nil, err
	}
	return &rest.Config{Host: address.String(), Transport: k}, nil
}

// Dial is the type of rest.Config's Dial.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// WithDial returns a copy of any configuration, which makes connections of its own with dial.
// To set the field is not enough for one from Load, since client-go ignores it beside a Transport.
func WithDial(api *rest.Config, dial Dial) (*rest.Config, error) {
	api = rest.CopyConfig(api)
	api.Dial = dial
	if shared, loaded := api.Transport.(*kubeconfig); loaded {
		own := &kubeconfig{server: shared.server, file: shared.file, dial: dial}
		if _, err := own.load(own.read()); err != nil {
			return nil, err
		}
		api.Transport = own
	}
	return api, nil
}

// kubeconfig sends each request with the credentials that its file now has.
type kubeconfig struct {
	server, file string
	// dial is nil for client-go's own.
	dial Dial

	mu        sync.Mutex
	readAt    time.Time
	text      []byte
	host      string
	transport http.RoundTripper
}

func (k *kubeconfig) RoundTrip(request *http.Request) (*http.Response, error) {
	return k.current().RoundTrip(request)
}

func (k *kubeconfig) current() http.RoundTripper {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.readAt) < rereadEvery {
		return k.transport
	}
	if text := k.read(); len(text) > 0 && !bytes.Equal(text, k.text) {
		if _, err := k.load(text); err != nil {
			klog.ErrorS(err, "A changed kubeconfig cannot be used, so its last credentials stay in force", "file", k.file)
		}
	}
	return k.transport
}

func (k *kubeconfig) read() []byte {
	k.readAt = time.Now()
	text, _ := os.ReadFile(k.file) // At the start load reports it, and later the last credentials serve.
	return text
}

func (k *kubeconfig) load(text []byte) (*rest.Config, error) {
	loaded, err := clientcmd.BuildConfigFromFlags(k.server, k.file)
	if err != nil {
		return nil, err
	}
	if k.transport != nil && loaded.Host != k.host {
		return nil, fmt.Errorf("it names the server %s in place of %s, which needs a restart", loaded.Host, k.host)
	}
	loaded.Dial = k.dial
	transport, err := rest.TransportFor(loaded)
	if err != nil {
		return nil, err
	}
	utilnet.CloseIdleConnectionsFor(k.transport)
	k.text, k.host, k.transport = text, loaded.Host, transport
	return loaded, nil
}
