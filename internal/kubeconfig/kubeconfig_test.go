package kubeconfig

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

func TestCredentialsWrittenIntoAKubeconfigAreReloaded(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].DNSNames[0], ", ", r.Header.Get("Authorization"))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(t.TempDir(), "kubeconfig")
	write := func(address, user string) {
		certificate, key, err := cert.GenerateSelfSignedCertKey(user, nil, nil)
		check(err)
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		check(clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: address, CertificateAuthorityData: authority}},
			AuthInfos: map[string]*clientcmdapi.AuthInfo{"u": {ClientCertificateData: certificate, ClientKeyData: key, Token: user}},
			Contexts:  map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "u"}}, CurrentContext: "c",
		}, file))
	}
	write(server.URL, "first")
	config, err := Load("", file)
	check(err)
	var dials atomic.Int32
	apart, err := WithDial(config, func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	check(err)
	wantUser := func(after, user string) {
		t.Helper()
		for _, config := range []*rest.Config{config, apart} {
			config.Transport.(*kubeconfig).readAt = time.Time{}
			client := kubernetes.NewForConfigOrDie(config).Discovery().RESTClient()
			if got, err := client.Get().DoRaw(t.Context()); err != nil || string(got) != user+", Bearer "+user {
				t.Errorf("after %s: got %q and error %v, want the credentials of %s", after, got, err, user)
			}
		}
	}
	wantUser("the start", "first")
	write(server.URL, "renewed")
	wantUser("a renewal", "renewed")
	if got := dials.Load(); got != 2 {
		t.Errorf("the copy's own dial made %d connections, want one for each certificate", got)
	}
	write(server.URL+"/elsewhere", "stranger")
	wantUser("a change of server", "renewed")
	check(os.WriteFile(file, []byte("{half"), 0o600))
	wantUser("a garbled write", "renewed")
	check(os.Remove(file))
	wantUser("its removal", "renewed")
}
