// Package serve wires a replica to its API server, its provider and its HTTP address.
package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/internal/kubeconfig"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const contactTimeout = 10 * time.Second

// Run is the autoscaler. It returns nil once ctx has ended and the shards are handed over.
func Run(ctx context.Context, s *flags.Settings) error {
	api, err := apiConfig(s.API)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(api)
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	// The provider outlives ctx, to finish the calls in flight.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	cloud, err := openProvider(serving, s, api)
	if err != nil {
		return err
	}
	replica, err := loop.New(api, cloud, s.Options)
	if err != nil {
		return err
	}
	if err := checkAPIServer(ctx, client, api.Host, s.Election.Namespace); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}

	server := &http.Server{Handler: replica.Handler(), ReadHeaderTimeout: contactTimeout}
	if !s.ExposeStatusPage {
		server.Handler = withLoopbackOnlyPage(server.Handler)
	}
	if s.Profiling {
		server.Handler = withProfiles(server.Handler)
	}
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	running.Go(func() error { return errors.Join(replica.Run(ctx), server.Close()) })
	if s.CloudProvider == "sim" && !s.DryRun {
		running.Go(func() error { return sim.RunKubelet(ctx, client) })
	}
	return running.Wait()
}

func apiConfig(o flags.API) (api *rest.Config, err error) {
	if o.Kubeconfig == "" && o.Server == "" {
		if api, err = rest.InClusterConfig(); err != nil {
			return nil, fmt.Errorf("outside a pod, give --kubeconfig: %w", err)
		}
	} else if api, err = kubeconfig.Load(o.Server, o.Kubeconfig); err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	api.QPS, api.Burst, api.ContentType, api.UserAgent = o.QPS, o.Burst, o.ContentType, o.UserAgent
	return api, nil
}

// checkAPIServer finds the commonest faults of a set-up before the watches bury them in retries.
func checkAPIServer(ctx context.Context, client kubernetes.Interface, host, stateNamespace string) error {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	_, err := client.CoreV1().Namespaces().Get(ctx, stateNamespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("namespace %q, for the shared state, does not exist", stateNamespace)
	case err != nil && !errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("cannot use the API server at %s: %w", host, err)
	}
	return nil
}
