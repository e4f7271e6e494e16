package controlplane

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const probeTimeout = 10 * time.Second

// Client is an administrator's, and has no rate limit.
func (c *ControlPlane) Client(timeout time.Duration) (kubernetes.Interface, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.Timeout = -1, timeout
	return kubernetes.NewForConfig(config)
}

func (c *ControlPlane) apiServerIsReady() error {
	client, err := c.Client(probeTimeout)
	if err != nil {
		return err
	}
	return client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
}

// awaitSchedulerAndControllers probes both with one pod: it is admitted only once the controller
// manager has made its service account, and gets a condition only once the scheduler has tried it.
func (c *ControlPlane) awaitSchedulerAndControllers() error {
	client, err := c.Client(probeTimeout)
	if err != nil {
		return err
	}
	ctx, pods := context.Background(), client.CoreV1().Pods(metav1.NamespaceSystem)
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}
	err = c.await("the scheduler and the controller manager", func() error {
		seen, err := pods.Get(ctx, probe.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			seen, err = pods.Create(ctx, probe, metav1.CreateOptions{})
		}
		if err == nil && len(seen.Status.Conditions) == 0 {
			return errors.New("a pod that the scheduler has not tried")
		}
		return err
	})
	if err != nil {
		return err
	}
	return pods.Delete(ctx, probe.Name, metav1.DeleteOptions{})
}
