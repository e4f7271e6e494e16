package controlplane

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// credentialFiles are the API server's. One key serves TLS and signs service account tokens.
type credentialFiles struct{ certificate, key, tokens string }

// writeCredentials makes fresh secrets for an API server at address, and a kubeconfig to reach it.
func writeCredentials(dir, kubeconfig, address string) (credentialFiles, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return credentialFiles{}, err
	}
	const name = "e2e"
	token := rand.Text()
	config := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	files := credentialFiles{filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key"), filepath.Join(dir, "tokens.csv")}
	return files, errors.Join(
		os.WriteFile(files.certificate, certificate, 0o600),
		os.WriteFile(files.key, key, 0o600),
		os.WriteFile(files.tokens, []byte(token+",e2e,e2e,system:masters\n"), 0o600),
		clientcmd.WriteToFile(config, kubeconfig))
}
