package flags

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/internal/suggest"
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

// parseAll names all flags that are unknown, refused or malformed in one error, since each
// try may be a rollout. It lets a flag win over its old name in either order, and takes the
// defaults that some flags print but would reject or misread.
func parseAll(set *pflag.FlagSet, args []string) error {
	known := names(set)
	defineUnknown(set, args)
	var faults []string
	err := set.ParseAll(args, func(f *pflag.Flag, value string) error {
		repeatable := f.Value.Type() == "stringArray" || f.Name == "gpu-total"
		switch {
		case f.Usage == unknownHelp:
			faults = append(faults, "unknown flag: --"+f.Name+suggest.Hint(f.Name, known))
		case repeatable && value == "", f.Name == "log-backtrace-at" && value == ":0":
		case !repeatable && set.Changed(renamed[f.Name]):
		default:
			if err := set.Set(f.Name, value); err != nil {
				faults = append(faults, err.Error())
			}
		}
		return nil
	})
	if errors.Is(err, pflag.ErrHelp) {
		return err
	}
	if err != nil {
		faults = append(faults, err.Error())
	}
	// After an unknown flag, a stray argument is probably its value.
	if set.NArg() > 0 && len(faults) == 0 {
		faults = append(faults, fmt.Sprintf("unexpected argument %q: a true-or-false flag takes its value after =", set.Arg(0)))
	}
	faults = append(faults, refusals(set)...)
	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "; "))
	}
	return nil
}

// unknownHelp marks the flags of defineUnknown.
const unknownHelp = "Unknown."

// defineUnknown adds a flag for each unknown name in args, because pflag stops at the first that it lacks.
func defineUnknown(set *pflag.FlagSet, args []string) {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		name, isFlag := strings.CutPrefix(name, "--")
		if isFlag && name != "" && name != "help" && set.Lookup(name) == nil {
			set.Bool(name, false, unknownHelp)
		}
	}
}

// names returns the flags as they are typed. Suggestions ignore the dashes.
func names(set *pflag.FlagSet) (all []string) {
	set.VisitAll(func(f *pflag.Flag) { all = append(all, "--"+f.Name) })
	slices.Sort(all)
	return all
}

// WithSuggestion adds the nearest flag of a command to its error about an unknown one.
func WithSuggestion(err error, set *pflag.FlagSet) error {
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is {
		return fmt.Errorf("%w%s", err, suggest.Hint(unknown.GetSpecifiedName(), names(set)))
	}
	return err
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
