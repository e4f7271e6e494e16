// Command controllers runs Cluster API's MachineDeployment, MachineSet, MachinePool and Machine
// controllers and its conversion webhook, on an infrastructure whose machines are only Nodes.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"strconv"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // The deprecated version is under test.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinepool"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/core/webhooks/conversion"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const name = "controllers"

func main() {
	kubeconfig := flag.String("management", "", "The kubeconfig of the management cluster.")
	address := flag.String("webhook-address", "", "The loopback host:port for conversions.")
	certificates := flag.String("webhook-cert-dir", "", "The folder of tls.crt and tls.key.")
	flag.Parse()
	if *kubeconfig == "" || *address == "" || *certificates == "" {
		log.Fatal("give --management, --webhook-address and --webhook-cert-dir")
	}
	ctrl.SetLogger(klog.Background())
	check(clusterv1.AddToScheme(scheme.Scheme), clusterv1beta1.AddToScheme(scheme.Scheme), apiextensionsv1.AddToScheme(scheme.Scheme))

	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	config.QPS = -1
	host, port, err := net.SplitHostPort(*address)
	check(err)
	manager := must(ctrl.NewManager(config, ctrl.Options{
		Cache:         setup.ManagerCacheOptions(scheme.Scheme, name, "", time.Hour),
		Client:        setup.ManagerClientOptions(),
		Metrics:       metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: host, Port: must(strconv.Atoi(port)), CertDir: *certificates}),
	}))
	ctx := context.Background()
	workloads := addControllers(ctx, manager)
	addConversions(manager)
	check(manager.Add(newStandIn(manager, workloads)))
	check(manager.Start(ctx))
}

func addControllers(ctx context.Context, manager ctrl.Manager) clustercache.ClusterCache {
	cached, direct, options := manager.GetClient(), manager.GetAPIReader(), controller.Options{MaxConcurrentReconciles: 10}
	check(index.AddDefaultIndexes(ctx, manager))
	workloads := must(clustercache.SetupWithManager(ctx, manager, clustercache.Options{
		SecretClient: direct, Cache: setup.ClusterCacheCacheOptions(), Client: setup.ClusterCacheClientOptions(name, 500, 500),
	}, options))
	check(
		(&machine.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, RemoteConditionsGracePeriod: 5 * time.Minute}).SetupWithManager(ctx, manager, options),
		(&machineset.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads}).SetupWithManager(ctx, manager, options),
		(&machinepool.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads}).SetupWithManager(ctx, manager, options),
		(&machinedeployment.Reconciler{Client: cached, APIReader: direct}).SetupWithManager(ctx, manager, options),
	)
	return workloads
}

func addConversions(manager ctrl.Manager) {
	conversion.SetAPIVersionGetter(func(context.Context, schema.GroupKind) (string, error) { return standInAPI.String(), nil })
	check(
		ctrl.NewWebhookManagedBy(manager, &clusterv1.Machine{}).WithConverter(conversion.Machine).Complete(),
		ctrl.NewWebhookManagedBy(manager, &clusterv1.MachineSet{}).WithConverter(conversion.MachineSet).Complete(),
		ctrl.NewWebhookManagedBy(manager, &clusterv1.MachinePool{}).WithConverter(conversion.MachinePool).Complete(),
		ctrl.NewWebhookManagedBy(manager, &clusterv1.MachineDeployment{}).WithConverter(conversion.MachineDeployment).Complete(),
	)
}

func check(errs ...error) {
	for _, err := range errs {
		if err != nil {
			log.Fatal(err)
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
