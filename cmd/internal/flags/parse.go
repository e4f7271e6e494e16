package flags

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// renamed maps names that Cluster Autoscaler has retired, but deployments still pass.
var renamed = map[string]string{
	"ignore-taint":              "startup-taint",
	"max-empty-bulk-delete":     "max-scale-down-parallelism",
	"scale-down-delay":          "scale-down-delay-after-add",
	"scale-down-trial-interval": "scale-down-delay-after-failure",
}

func defineRenamed(set *pflag.FlagSet) {
	for old, name := range renamed {
		set.AddFlag(&pflag.Flag{Name: old, Value: set.Lookup(name).Value, Hidden: true})
	}
}

// parseAll lets a flag win over its old name in either order, and takes the
// defaults that some flags print but would reject or misread.
func parseAll(set *pflag.FlagSet, args []string) error {
	return set.ParseAll(args, func(f *pflag.Flag, value string) error {
		repeatable := f.Value.Type() == "stringArray" || f.Name == "gpu-total"
		switch {
		case repeatable && value == "", f.Name == "log-backtrace-at" && value == ":0":
		case !repeatable && set.Changed(renamed[f.Name]):
		default:
			return set.Set(f.Name, value)
		}
		return nil
	})
}

// checkSigns refuses negative counts and durations, none of which means anything.
func checkSigns(set *pflag.FlagSet) (err error) {
	set.Visit(func(f *pflag.Flag) {
		number := f.Value.Type() == "int" && f.Name != "expendable-pods-priority-cutoff"
		if (number || f.Value.Type() == "duration") && honoured(f) && strings.HasPrefix(f.Value.String(), "-") && err == nil {
			err = fmt.Errorf("--%s must not be negative", f.Name)
		}
	})
	return err
}

// chooseBands settles between the two ways to cap a pod's grace.
func (s *Settings) chooseBands(set *pflag.FlagSet) error {
	byPriority := *set.Lookup("drain-priority-config").Value.(*bands)
	if len(byPriority) == 0 {
		return nil
	}
	if !atDefault(set.Lookup("max-graceful-termination-sec")) {
		return errors.New("--drain-priority-config and --max-graceful-termination-sec cannot be used together")
	}
	s.Eviction.Bands = byPriority
	return nil
}
