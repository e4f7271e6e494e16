package apiproxy

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Broken connections are what the tests are about.
var silent = log.New(io.Discard, "", 0)

// Link is one replica's way to the proxy. Like the API server, it speaks HTTP/2 over TLS.
type Link struct {
	Kubeconfig string

	t *testing.T
	// cut is locked for as long as no byte may pass.
	cut sync.RWMutex
}

// Link opens one for the rest of the test.
func (p *Proxy) Link() *Link {
	p.t.Helper()
	l := &Link{Kubeconfig: filepath.Join(p.t.TempDir(), "kubeconfig"), t: p.t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Listener, server.EnableHTTP2, server.Config.ErrorLog = listener{server.Listener, l}, true, silent
	server.StartTLS()
	p.t.Cleanup(server.Close)

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"replica": {Token: p.token}},
		Contexts:       map[string]*clientcmdapi.Context{"link": {Cluster: "proxy", AuthInfo: "replica"}},
		CurrentContext: "link",
	}, l.Kubeconfig); err != nil {
		p.t.Fatal(err)
	}
	return l
}

// Cut is a network partition: no connection is closed or refused, but no byte arrives until it is mended.
func (l *Link) Cut() (mend func()) {
	l.cut.Lock()
	mend = sync.OnceFunc(l.cut.Unlock)
	l.t.Cleanup(mend)
	return mend
}

func (l *Link) awaitPassage() {
	l.cut.RLock()
	defer l.cut.RUnlock()
}

type listener struct {
	net.Listener
	link *Link
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return connection{accepted, l.link}, nil
}

type connection struct {
	net.Conn
	link *Link
}

func (c connection) Read(buffer []byte) (int, error) {
	defer c.link.awaitPassage()
	return c.Conn.Read(buffer)
}

func (c connection) Write(data []byte) (int, error) {
	c.link.awaitPassage()
	return c.Conn.Write(data)
}
