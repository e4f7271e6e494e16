// Package commands has the subcommands status, explain, snapshot, plan, cost and validate. They
// are here because they run the loop's own planners. None writes to a cluster.
//
// It is no API: it is exported only for cmd, and its Go names may change in any release.
package commands

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/loop/config"
)

// ReplicaFlags reads a replica's flags.
type ReplicaFlags struct {
	// AddTo adds them to a command's, and returns a function that applies the ones given to some options.
	AddTo func(*pflag.FlagSet) func(config.Options) (config.Options, error)
	// Parse reads a replica's whole command line.
	Parse func(args []string) (config.Options, error)
}

// New returns the commands that read a cluster.
func New(replicaFlags ReplicaFlags) []*cobra.Command {
	return []*cobra.Command{newStatus(), newExplain(), newSnapshot(), newPlan(replicaFlags), newCost(replicaFlags)}
}

func oneArgument(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: " + strings.TrimSuffix(command.UseLine(), " [flags]"))
	}
	return nil
}
