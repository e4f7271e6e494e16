// Command shardscaler is a Kubernetes node autoscaler that runs as several active replicas.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/cmd/internal/serve"
)

// kubectl runs a plugin, and asks it for completions, through files with these names.
const pluginName, completerName = "kubectl-shardscaler", "kubectl_complete-shardscaler"

// gcPercent is a replica's GOGC. Most of its heap is the cluster's pods, which Go's default of 100 would pay for twice.
const gcPercent = 80

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	err := runAs(ctx, filepath.Base(os.Args[0]), os.Args[1:], os.Stdin, os.Stdout)
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shardscaler:", strings.Join(strings.Fields(err.Error()), " "))
		os.Exit(1)
	}
}

// runAs never starts a replica as a plugin, where a forgotten command would do so on the user's cluster.
func runAs(ctx context.Context, program string, args []string, stdin io.Reader, stdout io.Writer) error {
	plugin := program == pluginName || program == completerName
	command := func(args ...string) error {
		root := newRoot(plugin)
		root.SetArgs(append([]string{}, args...)) // With nil it would read os.Args.
		root.SetIn(stdin)
		root.SetOut(stdout)
		return root.ExecuteContext(ctx)
	}
	if program == completerName {
		return command(append([]string{cobra.ShellCompRequestCmd}, args...)...)
	}
	if plugin || len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return command(args...)
	}
	settings, err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return command("--help")
	case err != nil && namesCommand(args):
		return command(args...)
	case err != nil:
		return err
	case settings.Version:
		return command("--version")
	}
	settings.Logging.Start(os.Stderr)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	return serve.Run(ctx, settings)
}

// namesCommand lets flags come before a command, as kubectl does.
func namesCommand(args []string) bool {
	found, _, err := newRoot(false).Find(args)
	return err == nil && found.HasParent()
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return info.Main.Version + " " + info.GoVersion
}
