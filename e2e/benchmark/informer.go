package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	informerCommand = "informer"
	// These are what it prints.
	informerSynced, informerSawAll = "has the first list", "has seen all pending pods"
)

// runInformer is the least that a program built on client-go does: it watches the pods, keeps only
// their names, and decides nothing. Its arguments are a kubeconfig, and how many pending pods to expect.
func runInformer(ctx context.Context) error {
	if len(os.Args) != 4 {
		return errors.New("want a kubeconfig and a number of pods")
	}
	api, apiErr := clientcmd.BuildConfigFromFlags("", os.Args[2])
	expected, numberErr := strconv.Atoi(os.Args[3])
	if err := errors.Join(apiErr, numberErr); err != nil {
		return err
	}
	api.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(api)
	if err != nil {
		return err
	}
	pods := coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0, nil)
	_, err = pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) {
		if pod.(metav1.Object).GetNamespace() != pendingNamespace {
			return
		}
		expected--
		if expected == 0 {
			fmt.Println(informerSawAll)
		}
	}})
	if err := errors.Join(err, pods.SetTransform(keepName)); err != nil {
		return err
	}
	go pods.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), pods.HasSynced) {
		fmt.Println(informerSynced)
	}
	<-ctx.Done()
	return nil
}

func keepName(object any) (any, error) {
	pod, isPod := object.(*corev1.Pod)
	if !isPod {
		return object, nil
	}
	return &metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}, nil
}
