package kubelet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const serviceAccountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// Kubeconfig is where a pod finds its service account's credentials.
const Kubeconfig = serviceAccountPath + "/kubeconfig"

// mount writes a pod's volumes under dir, once, and returns what turns the pod's paths into the real ones.
func (k *kubelet) mount(ctx context.Context, dir string, pod *corev1.Pod) (*strings.Replacer, error) {
	mounts := pod.Spec.Containers[0].VolumeMounts
	var pairs []string
	for _, mount := range mounts {
		pairs = append(pairs, mount.MountPath+"/", filepath.Join(dir, mount.Name)+"/")
	}
	paths := strings.NewReplacer(pairs...)
	for _, mount := range mounts {
		files, err := k.files(ctx, pod, mount)
		if err != nil {
			return nil, fmt.Errorf("volume %s: %w", mount.Name, err)
		}
		if err := os.MkdirAll(filepath.Join(dir, mount.Name), 0o700); err != nil {
			return nil, err
		}
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, mount.Name, name), []byte(paths.Replace(text)), 0o400); err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

func (k *kubelet) files(ctx context.Context, pod *corev1.Pod, mount corev1.VolumeMount) (map[string]string, error) {
	core := k.client.CoreV1()
	volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
	switch {
	case volume.ConfigMap != nil:
		configMap, err := core.ConfigMaps(pod.Namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		return configMap.Data, err
	case volume.Secret != nil:
		secret, err := core.Secrets(pod.Namespace).Get(ctx, volume.Secret.SecretName, metav1.GetOptions{})
		files := map[string]string{}
		for name, data := range secret.Data {
			files[name] = string(data)
		}
		return files, err
	case mount.MountPath == serviceAccountPath:
		bound := authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}}
		token, err := core.ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{Spec: bound}, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		kubeconfig, err := KubeconfigFor(k.admin, token.Status.Token)
		return map[string]string{filepath.Base(Kubeconfig): string(kubeconfig)}, err
	}
	return nil, fmt.Errorf("its kind is not supported: %v", volume.VolumeSource)
}

// KubeconfigFor returns a kubeconfig that has the server's address and authority, and no credential but the token.
func KubeconfigFor(server *rest.Config, token string) ([]byte, error) {
	const name = "pod"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server.Host, CertificateAuthorityData: server.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}
