// Command controllers runs machine-controller-manager's MachineDeployment, MachineSet and
// Machine controllers for one namespace, on a cloud whose machines are only Nodes. It opens no port.
package main

import (
	"flag"
	"log"
	"strconv"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned"
	"github.com/gardener/machine-controller-manager/pkg/client/informers/externalversions"
	"github.com/gardener/machine-controller-manager/pkg/controller"
	"github.com/gardener/machine-controller-manager/pkg/options"
	machineoptions "github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/util/provider/machinecontroller"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
)

const (
	workers      = 10
	restockRetry = machineutils.RetryPeriod(time.Second)
	// MCM can protect a rollout's nodes with an annotation. That would hide whether the autoscaler holds back by itself.
	annotateDuringRollout = false
)

func main() {
	controlFile := flag.String("control-kubeconfig", "", "The cluster of the machine objects.")
	targetFile := flag.String("target-kubeconfig", "", "The cluster of the Nodes.")
	namespace := flag.String("namespace", "", "The namespace of the machine objects.")
	klog.InitFlags(nil)
	flag.Parse()
	if *controlFile == "" || *targetFile == "" || *namespace == "" {
		log.Fatal("give --control-kubeconfig, --target-kubeconfig and --namespace")
	}

	controlConfig := load(*controlFile)
	machines, control := must(versioned.NewForConfig(controlConfig)), must(kubernetes.NewForConfig(controlConfig))
	target := must(kubernetes.NewForConfig(load(*targetFile)))
	targetVersion := must(semver.NewVersion(must(target.Discovery().ServerVersion()).GitVersion))

	// The two are separate programs in production, so they share no cache here.
	setCaches := externalversions.NewSharedInformerFactoryWithOptions(machines, 0, externalversions.WithNamespace(*namespace))
	machineCaches := externalversions.NewSharedInformerFactoryWithOptions(machines, 0, externalversions.WithNamespace(*namespace), externalversions.WithTransform(hurry))
	secrets := informers.NewSharedInformerFactoryWithOptions(control, 0, informers.WithNamespace(*namespace))
	targetCaches := informers.NewSharedInformerFactory(target, 0)

	api, events := setCaches.Machine().V1alpha1(), &record.FakeRecorder{}
	safety := options.SafetyOptions{SafetyUp: 2, SafetyDown: 1, MachineSafetyOvershootingPeriod: metav1.Duration{Duration: time.Minute}}
	sizes := must(controller.NewController(*namespace, machines.MachineV1alpha1(), control, target, targetCaches,
		api.Machines(), api.MachineSets(), api.MachineDeployments(), events, safety, annotateDuringRollout))

	api, defaults := machineCaches.Machine().V1alpha1(), machineoptions.NewMCServer()
	driver := &cloud{switches: control.CoreV1().ConfigMaps(*namespace), nodes: target.CoreV1().Nodes(), machines: sets.New[string]()}
	lives := must(machinecontroller.NewController(*namespace, machines.MachineV1alpha1(), control, target, driver, targetCaches,
		secrets.Core().V1().Secrets(), api.MachineClasses(), api.Machines(), events,
		defaults.SafetyOptions, defaults.NodeConditions, defaults.BootstrapTokenAuthExtraGroups, targetVersion, restockRetry))

	setCaches.Start(wait.NeverStop)
	machineCaches.Start(wait.NeverStop)
	secrets.Start(wait.NeverStop)
	targetCaches.Start(wait.NeverStop)
	go sizes.Run(workers, wait.NeverStop)
	lives.Run(workers, wait.NeverStop)
}

// hurry makes the Machine controller take each step as soon as it has stored the last. Left
// alone it wakes only for a new generation, or after five seconds, and a deletion has six steps.
func hurry(object any) (_ any, err error) {
	if machine, ok := object.(*v1alpha1.Machine); ok {
		machine.Generation, err = strconv.ParseInt(machine.ResourceVersion, 10, 64)
	}
	return object, err
}

func load(kubeconfig string) *rest.Config {
	config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	config.QPS = -1
	return config
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
