package commands

import (
	"github.com/spf13/cobra"

	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

const costHelp = `Show the bill by group, its idle share and its lower bound. Then simulate what today's settings and
consolidation: replace would reach, and show what keeps the bill from falling further. Nothing is changed.

It reads the same input as plan, and takes the same flags. Where shardscaler has never run, it infers
the node groups from the nodes' labels, unless --groups describes them. Without prices, the figures are relative.`

const costExamples = `  shardscaler cost
  echo 'prices: {m6i.large: 0.096, m6i.xlarge: 0.192}' | shardscaler cost --config -
  shardscaler cost -f snapshot.json --groups groups.yaml`

func newCost(replicaFlags ReplicaFlags) *cobra.Command {
	command := &cobra.Command{
		Use:   "cost [FILE...]",
		Short: "Show the bill, its lower bound, and what would lower it",
		Long:  costHelp, Example: costExamples,
	}
	flags := newWhatIfFlags(command, replicaFlags)
	command.RunE = func(command *cobra.Command, files []string) error {
		const inferGroups = true
		e, err := flags.whatIf(command, files, inferGroups)
		if err != nil {
			return err
		}
		answer, err := e.Cost(command.Context(), flags.maxSteps)
		if err != nil {
			return err
		}
		return show(command.OutOrStdout(), flags.output, answer, printout.Cost)
	}
	return command
}
