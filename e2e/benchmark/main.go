// Command benchmark measures an autoscaler binary on a real etcd and API server, beside a plain informer. It knows the
// autoscaler only by Cluster Autoscaler's flags and its externalgrpc protocol. It reads /proc, and so needs Linux.
// docs/reference/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

type options struct {
	kubeBinaries string
	// autoscalers are command lines.
	autoscalers, scenarios []string
	replicas               []int
	runs                   int
	limit, steadyFor       time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	run := benchmark
	if len(os.Args) > 1 && os.Args[1] == informerCommand {
		run = runInformer
	}
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseOptions() (options, error) {
	var o options
	known := slices.Sorted(maps.Keys(scenarios))
	pflag.StringVar(&o.kubeBinaries, "kube-bin", "", "The folder with etcd and kube-apiserver.")
	pflag.StringArrayVar(&o.autoscalers, "autoscaler", nil, "A binary to measure, and its own flags after spaces. Repeat it to compare several.")
	pflag.StringSliceVar(&o.scenarios, "scenarios", known, "The scenarios to run.")
	pflag.IntSliceVar(&o.replicas, "replicas", []int{1, 3, 5}, "The numbers of replicas to compare.")
	pflag.IntVar(&o.runs, "runs", 3, "How often to measure each.")
	pflag.DurationVar(&o.limit, "limit", 5*time.Minute, "How long to wait for a start, or for the answer to a burst.")
	pflag.DurationVar(&o.steadyFor, "steady-for", time.Minute, "How long to replace pods in the steady scenario.")
	pflag.Parse()

	for _, name := range o.scenarios {
		if !slices.Contains(known, name) {
			return o, fmt.Errorf("there is no scenario %q, only %s", name, strings.Join(known, ", "))
		}
	}
	switch {
	case pflag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", pflag.Arg(0))
	case o.kubeBinaries == "" || len(o.autoscalers) == 0:
		return o, errors.New("--kube-bin and --autoscaler are required")
	case o.runs < 1 || len(o.replicas) == 0 || slices.Min(o.replicas) < 1 || o.limit <= 0 || o.steadyFor <= 0:
		return o, errors.New("--runs, --replicas, --limit and --steady-for must be positive")
	}
	for _, command := range o.autoscalers {
		binary, _, _ := strings.Cut(command, " ")
		if _, err := exec.LookPath(binary); err != nil {
			return o, fmt.Errorf("--autoscaler: %w", err)
		}
	}
	return o, nil
}

func benchmark(ctx context.Context) error {
	o, err := parseOptions()
	if err != nil {
		return err
	}
	for _, name := range o.scenarios {
		dir, err := os.MkdirTemp("", "shardscaler-benchmark-")
		if err != nil {
			return err
		}
		log.Printf("Setting up %s", name)
		rows, err := compare(ctx, scenarios[name], dir, o)
		if err != nil {
			return fmt.Errorf("%s: %w (the logs are in %s)", name, err, dir)
		}
		fmt.Printf("\n%s\n\n%s\n", name, table(scenarios[name], rows))
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return nil
}

// compare lets the programs take turns on one control plane, so that a machine whose speed drifts treats them alike.
func compare(ctx context.Context, s scenario, dir string, o options) (rows []row, err error) {
	c, err := startCluster(ctx, s, o.kubeBinaries, dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.stop()) }()

	rows = []row{{program: informer{}}}
	for _, command := range o.autoscalers {
		words := strings.Fields(command)
		for _, replicas := range o.replicas {
			rows = append(rows, row{program: autoscaler{binary: words[0], flags: words[1:], replicas: replicas}})
		}
	}
	// A control plane that has just been filled is up to twice as busy, and each later run follows another's burst.
	if _, err := measure(ctx, c, informer{}, o); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	for range o.runs {
		for i := range rows {
			m, err := measure(ctx, c, rows[i].program, o)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", rows[i].program, err)
			}
			log.Printf("%s: %.1f s, %.1f CPU s, %d nodes bought", rows[i].program, m.seconds, m.cpu, m.bought)
			if m.timedOut {
				log.Print("That run was stopped before it had finished")
			}
			rows[i].runs = append(rows[i].runs, m)
		}
	}
	return rows, nil
}
