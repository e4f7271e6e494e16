package commands

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

const planHelp = `Run the planners on a cluster, on a snapshot, or on the output of kubectl get -o yaml or -o json
together with --groups. Nothing is changed.

It shows the next decisions. With --until-rest it carries them out in a simulation, and plans
again until nothing more happens.

Any flag of a replica may be given too, and overrides what the replicas run with.`

const planExamples = `  shardscaler plan --add deployment.yaml
  shardscaler plan --until-rest --consolidation=replace
  shardscaler plan -f snapshot.json --scale-down-utilization-threshold=0.7
  kubectl get -A -o json nodes,pods,daemonsets,replicasets,pdb | shardscaler plan -f - --groups groups.yaml`

func newPlan(replicaFlags ReplicaFlags) *cobra.Command {
	command := &cobra.Command{
		Use:   "plan [FILE...]",
		Short: "Show what would be bought and removed, and why",
		Long:  planHelp, Example: planExamples,
	}
	untilRest := command.PersistentFlags().Bool("until-rest", false, "Simulate one decision after another, until the cluster is at rest")
	flags := newWhatIfFlags(command, replicaFlags)
	command.RunE = func(command *cobra.Command, files []string) error {
		if command.Flags().Changed("max-steps") && !*untilRest {
			return errors.New("--max-steps does nothing without --until-rest")
		}
		e, err := flags.whatIf(command, files, *untilRest)
		if err != nil {
			return err
		}
		if !*untilRest {
			return show(command.OutOrStdout(), flags.output, e.Plan(), printout.Plan)
		}
		answer, err := e.PlanUntilRest(command.Context(), flags.maxSteps)
		if err != nil {
			return err
		}
		return show(command.OutOrStdout(), flags.output, answer, printout.PlanUntilRest)
	}
	return command
}
