// Package commands has the subcommands status, explain, snapshot, plan, cost and validate. They
// are here because they run the loop's own planners. None writes to a cluster.
//
// It is no API: it is exported only for cmd, and its Go names may change in any release.
package commands

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/loop/config"
)

// ReplicaFlags adds a replica's flags to a command's, and returns a function that applies the ones given to some options.
type ReplicaFlags func(*pflag.FlagSet) func(config.Options) (config.Options, error)

// New returns the commands.
func New(replicaFlags ReplicaFlags) []*cobra.Command {
	return []*cobra.Command{newStatus(), newExplain(), newSnapshot(), newPlan(replicaFlags), newCost(replicaFlags), newValidate()}
}

func oneArgument(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: " + strings.TrimSuffix(command.UseLine(), " [flags]"))
	}
	return nil
}

func newValidate() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a live configuration; - is standard input",
		Args:  oneArgument,
		RunE: func(command *cobra.Command, args []string) error {
			live, err := new(input).readLive(command, args[0])
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "valid: named shards %d, group rules %d, headroom rules %d, disruption budgets %d\n",
					len(live.Shards), len(live.Groups), len(live.Headroom), len(live.Budgets))
			}
			return err
		},
	}
}

func (in *input) readLive(command *cobra.Command, path string) (live *config.Live, err error) {
	err = in.open(command, path, func(name string, from io.Reader) error {
		// One byte past the limit is enough for the parser to refuse.
		text, err := io.ReadAll(io.LimitReader(from, config.MaxFileSize+1))
		if err != nil {
			return err
		}
		if live, err = config.ParseFile(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	return live, err
}
