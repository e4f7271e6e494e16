// Command shardscaler is a Kubernetes node autoscaler that runs as several active replicas.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/cmd/internal/demo"
	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/cmd/internal/serve"
)

const usage = `shardscaler is a Kubernetes node autoscaler that runs as several active replicas.

Usage:
  shardscaler [flags]          run a replica
  shardscaler demo             watch three replicas scale a simulated cluster
  shardscaler validate FILE    check a live configuration; - is standard input

Flags:
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	err := run(ctx, os.Args[1:], os.Stdin, os.Stdout)
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shardscaler:", strings.Join(strings.Fields(err.Error()), " "))
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) error {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return subcommand(ctx, args[0], args[1:], stdin, stdout)
	}
	settings, err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return subcommand(ctx, "help", nil, stdin, stdout)
	case err != nil:
		return err
	case settings.Version:
		_, err = fmt.Fprintln(stdout, "shardscaler", version())
		return err
	}
	settings.Logging.Start(os.Stderr)
	return serve.Run(ctx, settings)
}

func subcommand(ctx context.Context, name string, args []string, stdin io.Reader, stdout io.Writer) error {
	switch name {
	case "help":
		_, err := fmt.Fprint(stdout, usage, flags.Usage())
		return err
	case "demo":
		return demo.Run(ctx, args, stdout)
	case "validate":
		return validate(args, stdin, stdout)
	}
	return fmt.Errorf("unknown command %q: try shardscaler --help", name)
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return info.Main.Version + " " + info.GoVersion
}
