package externalgrpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/klog/v2"
)

const defaultTimeout = 5 * time.Second

// config is the file that Cluster Autoscaler's --cloud-config names.
type config struct {
	Address string `json:"address"`
	Cert    string `json:"cert"`
	Key     string `json:"key"`
	CACert  string `json:"cacert"`
	Timeout string `json:"grpc_timeout"`
}

// host checks the address and returns the name that the server's certificate must have.
func (c config) host() (string, error) {
	if c.Address == "" {
		return "", errors.New("address is missing: give the server's host:port")
	}
	host, port, err := net.SplitHostPort(c.Address)
	if err == nil && host != "unix" {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, " /") {
		return "", fmt.Errorf("address %q is not host:port", c.Address)
	}
	return host, nil
}

func (c config) timeout() (time.Duration, error) {
	if c.Timeout == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(c.Timeout)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("grpc_timeout %q is not a positive duration such as 5s", c.Timeout)
	}
	return timeout, nil
}

func (c config) credentials(host string) (credentials.TransportCredentials, error) {
	if c.Cert == "" {
		if c.CACert != "" || c.Key != "" {
			klog.Warning("The externalgrpc connection is not encrypted: cacert and key have no effect without cert")
		}
		return insecure.NewCredentials(), nil
	}
	if c.Key == "" || c.CACert == "" {
		return nil, errors.New("cert needs both key and cacert")
	}
	pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, fmt.Errorf("cert and key: %w", err)
	}
	authorities, err := os.ReadFile(c.CACert)
	if err != nil {
		return nil, fmt.Errorf("cacert: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("cacert: %s holds no PEM certificate", c.CACert)
	}
	return credentials.NewTLS(&tls.Config{ServerName: host, Certificates: []tls.Certificate{pair}, RootCAs: roots}), nil
}
