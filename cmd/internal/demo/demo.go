// Package demo runs three real replicas on a simulated cluster, in one process,
// and shows what they do.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/shardscaler/shardscaler/provider/sim"
)

const usage = `Usage: shardscaler demo [--address HOST:PORT] [--stay] [--log FILE]

Three real replicas scale a simulated cluster for about 50 seconds: a burst, a
scale-down, a crash, headroom, a blue/green switch and a move to cheaper nodes.
The demo needs no cluster. It serves the status page on a loopback port, which it
names. It exits 0 only if each act ended as it should, every pod was placed and
none was harmed.

A terminal of at least 80x24 gets a live table, in colour unless NO_COLOR is set.
Anything else gets plain lines.

Flags:
`

// Run is the demo subcommand. It takes over the process's klog output.
func Run(ctx context.Context, args []string, stdout io.Writer) error {
	flags := pflag.NewFlagSet("demo", pflag.ContinueOnError)
	flags.Usage = func() {}
	logPath := flags.String("log", "", "write the replicas' log to `FILE`")
	address := flags.String("address", "127.0.0.1:0", "serve the status page at `HOST:PORT`; port 0 picks a free one")
	stay := flags.Bool("stay", false, "keep the cluster and its page up after the demo, until Ctrl-C")
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		_, err = fmt.Fprint(stdout, usage, flags.FlagUsages())
		return err
	case err != nil:
		return fmt.Errorf("%w: try shardscaler demo --help", err)
	case flags.NArg() > 0:
		return fmt.Errorf("demo takes no arguments, but got %q: try shardscaler demo --help", flags.Arg(0))
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}
	page := &statusProxy{url: "http://" + listener.Addr().String()}
	server := &http.Server{Handler: page, ReadHeaderTimeout: timeLimit}
	defer server.Close()
	go server.Serve(listener) //nolint:errcheck // It fails only by being closed.

	log := io.Discard
	if *logPath != "" {
		file, err := os.Create(*logPath)
		if err != nil {
			return fmt.Errorf("--log: %w", err)
		}
		defer file.Close()
		log = file
	}
	klog.SetLoggerWithOptions(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log))), klog.ContextualLogger(true))
	return runDemo(ctx, cloudConfig(), stdout, page, *stay)
}

// runDemo runs the steps on a new cluster, and sums it up if all went well.
func runDemo(parent context.Context, cloud sim.Config, out io.Writer, page *statusProxy, stay bool) error {
	ctx, stop := context.WithCancelCause(parent)
	c := newCluster(cloud)
	defer c.wait()
	defer stop(nil)

	s := newRunner(c, newDisplay(out, "Status page: "+page.url))
	var outcomes []outcome
	err := c.start(ctx, stop)
	if err == nil {
		page.cluster.Store(c)
		outcomes, err = s.runSteps(ctx, steps)
	}
	s.display.close() // At once: a second Ctrl-C would not wait for the replicas to stop.
	switch {
	case parent.Err() != nil:
		return errors.New("the demo was interrupted")
	case err != nil:
		return fmt.Errorf("the demo failed: %w", err)
	}
	if _, err := io.WriteString(out, summary(outcomes, s.now)); err != nil || !stay {
		return err
	}
	fmt.Fprintf(out, "\nThe status page stays at %s until Ctrl-C.\n", page.url)
	<-ctx.Done()
	if parent.Err() == nil {
		return context.Cause(ctx)
	}
	return nil
}
