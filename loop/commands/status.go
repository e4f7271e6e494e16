package commands

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

const (
	watchInterval = time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

func newStatus() *cobra.Command {
	command := &cobra.Command{
		Use:               "status",
		Short:             "Show the replicas, shards, groups, and what is in flight",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	t, o := newTarget(command), newOutput(command, asJSON, asYAML, asWide)
	watch := command.Flags().BoolP("watch", "w", false, "Go on, and show each change")
	command.RunE = func(command *cobra.Command, _ []string) error {
		c, err := t.connect()
		if err != nil {
			return err
		}
		display := statusDisplay{to: command.OutOrStdout(), output: o, target: t, watching: *watch}
		if *watch {
			return c.Follow(command.Context(), watchInterval, display.show)
		}
		s, err := c.Take(command.Context(), snapshot.Overview)
		if err != nil {
			return err
		}
		return display.show(s)
	}
	return command
}

type statusDisplay struct {
	to       io.Writer
	output   *output
	target   *target
	watching bool
	last     *overview.Overview
}

// show redraws a terminal, so that ages run. Anything else gets only what is new.
func (d *statusDisplay) show(s *snapshot.Snapshot) error {
	q, err := d.target.open(s)
	if err != nil {
		return err
	}
	status, last := q.Status(), d.last
	d.last = &status
	if last != nil {
		last.Time = status.Time
	}
	switch {
	case !d.watching:
	case d.output.forPeople() && printers.IsTerminal(d.to) && os.Getenv("TERM") != "dumb":
		fmt.Fprint(d.to, clearScreen)
	case reflect.DeepEqual(last, &status):
		return nil
	case d.output.forPeople():
		fmt.Fprintln(d.to, "---", status.Time.Format(time.RFC3339))
	case d.output.format == asYAML:
		fmt.Fprintln(d.to, "---")
	}
	return show(d.to, d.output, status, printout.Status)
}
