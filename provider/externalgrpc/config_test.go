package externalgrpc

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// identity is a self-signed certificate, and so its own authority.
type identity struct {
	cert, key string
	pair      tls.Certificate
}

func newIdentity(t *testing.T, ip string) identity {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	expect.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(ip)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	expect.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	expect.NoError(t, err)
	id := identity{
		cert: writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))),
		key:  writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	}
	id.pair, err = tls.LoadX509KeyPair(id.cert, id.key)
	expect.NoError(t, err)
	return id
}

func tlsConfig(address, cert, key, cacert string) string {
	return fmt.Sprintf("address: %q\ncert: %q\nkey: %q\ncacert: %q\n", address, cert, key, cacert)
}

func TestMutualTLS(t *testing.T) {
	server, client, stranger := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.2")
	clients := x509.NewCertPool()
	clients.AddCert(client.pair.Leaf)
	for name, test := range map[string]struct {
		server, client, trusted identity
		calls                   int
	}{
		"trusted":           {server, client, server, 1},
		"unknown server":    {server, client, stranger, 0},
		"unknown client":    {server, stranger, server, 0},
		"another's address": {stranger, client, stranger, 0},
	} {
		s := serve(t, handlers{"NodeGroupIncreaseSize": reply(empty)}, grpc.Creds(credentials.NewTLS(&tls.Config{
			Certificates: []tls.Certificate{test.server.pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert,
		})))
		err := connect(t, tlsConfig(s.address, test.client.cert, test.client.key, test.trusted.cert), defaults).Apply(t.Context(), "g", grow)
		if calls := len(s.got("NodeGroupIncreaseSize")); calls != test.calls || (err == nil) != (test.calls == 1) {
			t.Errorf("%s: %d calls arrived, error %v", name, calls, err)
		}
	}
}

func TestAnAuthorityAloneMeansTLS(t *testing.T) {
	id, methods := newIdentity(t, "127.0.0.1"), handlers{"NodeGroupIncreaseSize": reply(empty)}
	secure := serve(t, methods, grpc.Creds(credentials.NewServerTLSFromCert(&id.pair)))
	expect.NoError(t, connect(t, tlsConfig(secure.address, "", "", id.cert), defaults).Apply(t.Context(), "g", grow))

	plain := serve(t, methods)
	err := connect(t, tlsConfig(plain.address, "", "", id.cert), defaults).Apply(t.Context(), "g", grow)
	if calls := len(plain.got("NodeGroupIncreaseSize")); err == nil || calls > 0 {
		t.Errorf("%d calls went in plaintext, error %v", calls, err)
	}
}

func TestRenewedCertificatesNeedNoRestart(t *testing.T) {
	server, renewed := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1")
	oldClient, oldServer := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1")
	clients := x509.NewCertPool()
	clients.AddCert(renewed.pair.Leaf)
	s := serve(t, handlers{"NodeGroups": reply(empty)}, grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{server.pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert,
	})))
	p := connect(t, tlsConfig(s.address, oldClient.cert, oldClient.key, oldServer.cert), defaults)
	if _, err := p.Groups(t.Context()); err == nil {
		t.Fatal("the old certificates were accepted")
	}
	for from, to := range map[string]string{renewed.cert: oldClient.cert, renewed.key: oldClient.key, server.cert: oldServer.cert} {
		expect.NoError(t, os.Rename(from, to))
	}
	expect.NoError(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := p.Groups(ctx)
		return err == nil, nil
	}))
}

func TestBadConfigFiles(t *testing.T) {
	const address = "127.0.0.1:1"
	id, other := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1")
	for text, want := range map[string]string{
		"grpc_timeout: 5s":                             "address is missing",
		"address: localhost":                           "is not host:port",
		"address: http://localhost":                    "is not host:port",
		"address: http://localhost:1":                  "is not host:port",
		"address: localhost:99999":                     "is not host:port",
		"address: localhost:1\ntimeout: 5s":            `unknown field "timeout"`,
		"address: localhost:1\ngrpc_timeout: 5":        "grpc_timeout: expected text (in quotes, or a time with its unit)",
		"address: localhost:1\ngrpc_timeout: 0s":       "not a positive duration",
		tlsConfig(address, id.cert, "", id.cert):       "cert needs both key and cacert",
		tlsConfig(address, "", id.key, id.cert):        "key needs cert",
		tlsConfig(address, id.cert, other.key, "c"):    "cert and key: tls: private key does not match",
		tlsConfig(address, id.cert, id.key, "/no/ca"):  "cacert: open /no/ca",
		tlsConfig(address, id.cert, id.key, other.key): "holds no PEM certificate",
	} {
		path := writeFile(t, text)
		_, err := New(path, Options{})
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with the file and %q", text, err, want)
		}
	}
}
