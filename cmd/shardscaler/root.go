package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shardscaler/shardscaler/cmd/internal/demo"
	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/cmd/internal/serve"
	"github.com/shardscaler/shardscaler/loop/commands"
)

const about = "shardscaler is a Kubernetes node autoscaler that runs as several active replicas."

// newRoot has the subcommands. A replica's own command line is Cluster Autoscaler's, and never reaches it.
func newRoot(plugin bool) *cobra.Command {
	root := &cobra.Command{Use: "shardscaler", Long: about, Version: version(), SilenceErrors: true, SilenceUsage: true}
	root.Flags().Bool("version", false, "Print the version") // Left to cobra, it would take -v too.
	root.SetVersionTemplate("shardscaler {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w: try %s --help", flags.WithSuggestion(err, command.Flags()), command.CommandPath())
	})
	root.AddCommand(commands.New(commands.ReplicaFlags{AddTo: flags.Overrides, Parse: flags.Check})...)
	root.AddCommand(commands.NewValidate(commands.ReplicaChecks{Flags: flags.Check, Provider: serve.CheckProvider}))
	root.AddCommand(&cobra.Command{
		Use: "demo", Short: "Watch three replicas scale a simulated cluster", DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			return demo.Run(command.Context(), args, command.OutOrStdout())
		},
	})
	if plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl shardscaler"}
		return root
	}
	help := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		help(command, args)
		if command == root {
			fmt.Fprint(root.OutOrStdout(), "\nWithout a command it runs a replica, which has these flags:\n", flags.Usage())
		}
	})
	return root
}
