package kubelet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// sync takes a pod one step further.
func (k *kubelet) sync(ctx context.Context, dir string, pod *corev1.Pod) (err error) {
	switch c := k.container(pod.UID); {
	case pod.DeletionTimestamp != nil:
		err = k.terminate(ctx, pod, c)
	case c == nil:
		if c, err = k.start(ctx, filepath.Join(dir, string(pod.UID)), pod); err == nil {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.containers[pod.UID] = c
		}
	case c.process.State() != nil:
		err = fmt.Errorf("ended by itself (%v); %s", c.process.State(), c.process.LogTail())
	default:
		err = k.report(ctx, pod, c)
	}
	if err != nil {
		return fmt.Errorf("pod %s: %w", pod.Name, err)
	}
	return nil
}

func (k *kubelet) terminate(ctx context.Context, pod *corev1.Pod, c *container) error {
	var fault error
	if c != nil {
		switch state := c.process.State(); {
		case state != nil && !state.Success():
			fault = fmt.Errorf("ended badly (%v); %s", state, c.process.LogTail())
		case state != nil:
		case time.Now().After(pod.DeletionTimestamp.Time):
			c.process.Kill()
			fault = errors.New("outlived its grace period")
		case c.signalled:
			return nil
		default:
			c.signalled = true
			return c.process.Signal(syscall.SIGTERM)
		}
	}
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return errors.Join(fault, unlessOutdated(k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now)))
}

// report marks a pod Running, and Ready once both of its probes have passed.
func (k *kubelet) report(ctx context.Context, pod *corev1.Pod, c *container) error {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }
	if slices.ContainsFunc(pod.Status.Conditions, isReady) {
		return nil
	}
	spec := pod.Spec.Containers[0]
	if c.passes(ctx, spec, spec.LivenessProbe) && c.passes(ctx, spec, spec.ReadinessProbe) {
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
		pod.Status.Conditions = append(pod.Status.Conditions, ready)
	} else if pod.Status.Phase == corev1.PodRunning {
		return nil
	}
	pod.Status.Phase = corev1.PodRunning
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return unlessOutdated(err)
}

func unlessOutdated(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
