package harness

import (
	"context"
	"errors"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// KubeconfigFor returns the path of a kubeconfig for a new account, which has these rights in all namespaces and no others.
func (c *Cluster) KubeconfigFor(rules ...rbacv1.PolicyRule) string {
	c.t.Helper()
	ctx := context.WithoutCancel(c.t.Context()) // That one ends before the clean-ups.
	accounts, roles, bindings := c.Client.CoreV1().ServiceAccounts(c.Namespace), c.Client.RbacV1().ClusterRoles(), c.Client.RbacV1().ClusterRoleBindings()
	account, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: c.Namespace + "-"}}, metav1.CreateOptions{})
	expect.NoError(c.t, err)
	named := metav1.ObjectMeta{Name: account.Name}
	_, err = roles.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, metav1.CreateOptions{})
	expect.NoError(c.t, err)
	_, err = bindings.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: c.Namespace, Name: named.Name}},
	}, metav1.CreateOptions{})
	expect.NoError(c.t, err)
	c.t.Cleanup(func() {
		expect.NoError(c.t, errors.Join(bindings.Delete(ctx, named.Name, metav1.DeleteOptions{}), roles.Delete(ctx, named.Name, metav1.DeleteOptions{})))
	})
	token, err := accounts.CreateToken(ctx, named.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	expect.NoError(c.t, err)

	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	expect.NoError(c.t, err)
	expect.NoError(c.t, clientcmd.ResolveLocalPaths(config))
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	path := filepath.Join(c.t.TempDir(), "kubeconfig")
	expect.NoError(c.t, clientcmd.WriteToFile(*config, path))
	return path
}
