package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
)

const validateHelp = `Check a live configuration, or a manifest such as helm template prints. - is standard input.

In a manifest it checks the ConfigMap shardscaler-config, the priority expander's ConfigMap, and the
flags of the container named shardscaler. It needs no cluster.`

// ReplicaChecks find the faults of a replica's command line.
type ReplicaChecks struct {
	Flags    func(args []string) (config.Options, error)
	Provider func(args []string) error
}

// NewValidate returns the command validate.
func NewValidate(checks ReplicaChecks) *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a live configuration, or a manifest with its flags",
		Long:  validateHelp,
		Args:  oneArgument,
		RunE: func(command *cobra.Command, args []string) error {
			return new(input).readFile(command, args[0], func(text []byte) error { return validate(command.OutOrStdout(), text, checks) })
		},
	}
}

// validate fails for what a replica would refuse. What it would accept to no effect is only printed.
func validate(out io.Writer, text []byte, checks ReplicaChecks) error {
	live, liveErr := config.ParseFile(text)
	m, err := readManifest(text)
	if errors.Is(liveErr, config.ErrNoConfigMap) && m.ours {
		live, liveErr = &config.Live{}, nil // The live configuration is optional.
	}
	if err != nil {
		return cmp.Or(liveErr, err)
	}
	settings, err := m.settings(checks)
	if liveErr != nil && err != nil {
		return fmt.Errorf("%w; %w", liveErr, err)
	}
	if err := cmp.Or(liveErr, err); err != nil {
		return err
	}
	var report strings.Builder
	fmt.Fprintf(&report, "valid: named shards %d, group rules %d, headroom rules %d, disruption budgets %d\n",
		len(live.Shards), len(live.Groups), len(live.Headroom), len(live.Budgets))
	if m.hasReplica {
		fmt.Fprintf(&report, "valid: flags %d\n", len(m.args))
	}
	if len(m.variableArgs) > 0 {
		fmt.Fprintln(&report, "Note: these have variables, so they and what depends on several flags are not checked:", strings.Join(m.variableArgs, " "))
	}
	if ignored := settings.Options.IgnoredFlags; len(ignored) > 0 {
		fmt.Fprintln(&report, "Note: these flags are ignored:", strings.Join(ignored, ", "))
	}
	for _, p := range problems.WithoutCluster(live, settings) {
		fmt.Fprintln(&report, "Warning:", p.Message)
	}
	_, err = io.WriteString(out, report.String())
	return err
}
