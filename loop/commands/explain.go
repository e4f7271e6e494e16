package commands

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardscaler/shardscaler/internal/suggest"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

func newExplain() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain",
		Short: "Say why pods or a request wait or a node stays, or how a group is set up",
		Args:  cobra.ArbitraryArgs,
	}
	command.RunE = explainByPath
	flags := explainFlags{newTarget(command), newOutput(command, asJSON, asYAML, asWide), newInput(command)}
	command.AddCommand(pendingCommand(flags))
	for _, names := range workloadNames {
		command.AddCommand(workloadCommand(flags, names))
	}
	command.AddCommand(
		explainCommand(flags, topic[explain.Pod]{
			names: []string{"pod", "pods", "po"}, short: "Show the order that serves a pending pod, or each group's reason for refusing it",
			scope: snapshot.Whole, candidates: flags.target.pendingPods, format: printout.Pod,
			ask: func(e *explain.Explainer, namespace, name string) (explain.Pod, error) {
				return e.Pod(qualified(namespace, name))
			},
		}),
		explainCommand(flags, topic[explain.Request]{
			names: []string{"request", "requests", "provisioningrequest", "provisioningrequests", "provreq"},
			short: "Show the room that a ProvisioningRequest has or waits for, or why there is none",
			scope: snapshot.Whole, format: printout.Request,
			ask: func(e *explain.Explainer, namespace, name string) (explain.Request, error) {
				return e.Request(qualified(namespace, name))
			},
		}),
		explainCommand(flags, topic[explain.Node]{
			names: []string{"node", "nodes", "no"}, short: "Show all that keeps a node, with remedies and the time left",
			scope: snapshot.Whole, candidates: flags.target.nodes, format: printout.Node,
			ask: func(e *explain.Explainer, _, name string) (explain.Node, error) { return e.Node(name) },
		}),
		explainCommand(flags, topic[explain.Group]{
			names: []string{"group", "groups"}, short: "Show a group's options with their sources, and its recent purchases and removals",
			scope: snapshot.Outline, candidates: flags.target.groups, format: printout.Group,
			ask: func(e *explain.Explainer, _, name string) (explain.Group, error) { return e.Group(name) },
		}),
	)
	return command
}

// workloadNames has the kinds of workload, each with kubectl's short names for it.
var workloadNames = [][]string{
	{"Deployment", "deploy"}, {"StatefulSet", "sts"}, {"DaemonSet", "ds"}, {"ReplicaSet", "rs"},
	{"ReplicationController", "rc"}, {"Job"}, {"CronJob", "cj"},
}

func workloadCommand(flags explainFlags, names []string) *cobra.Command {
	kind, lower := names[0], strings.ToLower(names[0])
	return explainCommand(flags, topic[explain.Workload]{
		names: append([]string{lower, lower + "s"}, names[1:]...),
		short: "Show a " + kind + "'s pending pods by cause, and the nodes that its pods keep",
		scope: snapshot.Whole, format: printout.Workload,
		ask: func(e *explain.Explainer, namespace, name string) (explain.Workload, error) {
			namespace, name = qualified(namespace, name)
			return e.Workload(kind, namespace, name)
		},
	})
}

// pendingCommand overlooks the context's namespace, since pods of all namespaces compete for the same nodes.
func pendingCommand(flags explainFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "pending", Short: "List the pending pods by cause, of all namespaces unless -n names one",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	all := command.Flags().BoolP("all-namespaces", "A", false, "List those of all namespaces even with -n")
	command.RunE = func(command *cobra.Command, _ []string) error {
		explainer, _, err := flags.input.openExplainer(command, flags.target, snapshot.Whole)
		if err != nil {
			return err
		}
		namespace := flags.target.overrides.Context.Namespace
		if *all {
			namespace = ""
		}
		return show(command.OutOrStdout(), flags.output, explainer.PendingPods(namespace), printout.PendingPods)
	}
	return command
}

// qualified takes a name as the answers write it, with its namespace.
func qualified(namespace, name string) (string, string) {
	if before, after, found := strings.Cut(name, "/"); found {
		return before, after
	}
	return namespace, name
}

// explainByPath takes kubectl's other ways to name an object: pod/NAME, deployment.apps/NAME and Deployment NAME.
func explainByPath(command *cobra.Command, args []string) error {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	found, _, err := command.Find([]string{kind})
	known := err == nil && found != command
	if known && name != "" && len(args) <= 2 {
		if err := found.ValidateArgs([]string{name}); err != nil {
			return err
		}
		found.SetContext(command.Context())
		return found.RunE(found, []string{name})
	}
	var hint string
	if !known {
		var kinds []string
		for _, topic := range command.Commands() {
			kinds = append(kinds, topic.Name())
		}
		hint = suggest.Hint(kind, kinds)
	}
	return fmt.Errorf("usage: %[1]s pod|deployment|statefulset|job|request|node|group NAME, or %[1]s pending%[2]s", command.CommandPath(), hint)
}

type explainFlags struct {
	target *target
	output *output
	input  *input
}

// topic is one kind of thing that can be explained.
type topic[T any] struct {
	names      []string
	short      string
	scope      snapshot.Scope
	candidates lister
	ask        func(e *explain.Explainer, namespace, name string) (T, error)
	format     func(T, printout.Style) string
}

func explainCommand[T any](flags explainFlags, t topic[T]) *cobra.Command {
	return &cobra.Command{
		Use: t.names[0] + " NAME", Aliases: t.names[1:], Short: t.short,
		Args: oneArgument,
		ValidArgsFunction: func(command *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 || len(flags.input.files) > 0 || t.candidates == nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return t.candidates.completion(command, args, begun)
		},
		RunE: func(command *cobra.Command, args []string) error {
			explainer, namespace, err := flags.input.openExplainer(command, flags.target, t.scope)
			if err != nil {
				return err
			}
			answer, err := t.ask(explainer, namespace, args[0])
			if err != nil {
				return err
			}
			return show(command.OutOrStdout(), flags.output, answer, t.format)
		},
	}
}
