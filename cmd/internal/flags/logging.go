package flags

import (
	"cmp"
	"errors"
	"flag"
	"io"
	"log/slog"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// Logging is what is left to do about logs once klog has taken its own flags.
type Logging struct {
	// Warnings has one for each flag that has no effect.
	Warnings   []string
	format     string
	verbosity  int
	flushEvery time.Duration
}

func (l *Logging) define(set *pflag.FlagSet) {
	set.StringVar(&l.format, "logging-format", "text", "How logs are written: text, or json, which always goes to standard error.")
	set.DurationVar(&l.flushEvery, "log-flush-frequency", 5*time.Second, "The longest time between flushes of a log file.")
	help := ignored("Logs are one stream, without a buffer.")
	for _, format := range []string{"json", "text"} {
		set.Bool("log-"+format+"-split-stream", false, help)
		set.String("log-"+format+"-info-buffer-size", "0", help)
	}
	klogs := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(klogs)
	klogs.VisitAll(func(f *flag.Flag) {
		set.AddGoFlag(f)
		set.Lookup(f.Name).Hidden = f.Name != "v"
	})
}

func (l *Logging) finish(set *pflag.FlagSet) error {
	switch {
	case l.format != "text" && l.format != "json":
		return errors.New("--logging-format must be text or json")
	case l.flushEvery <= 0:
		return errors.New("--log-flush-frequency must be positive")
	}
	l.verbosity, _ = strconv.Atoi(set.Lookup("v").Value.String())
	// In Cluster Autoscaler, unlike in klog, the threshold applies to --logtostderr and lets everything through.
	return cmp.Or(setDefault(set, "legacy-stderr-threshold-behavior", "false"), setDefault(set, "stderrthreshold", "INFO"))
}

func setDefault(set *pflag.FlagSet, name, value string) error {
	if set.Changed(name) {
		return nil
	}
	return set.Set(name, value)
}

// Start sets up the process's logs, and gives the warnings.
func (l *Logging) Start(stderr io.Writer) {
	if l.format == "json" {
		options := &slog.HandlerOptions{Level: slog.Level(-l.verbosity), ReplaceAttr: asInKubernetes}
		klog.SetSlogLogger(slog.New(slog.NewJSONHandler(stderr, options)))
	}
	klog.StartFlushDaemon(l.flushEvery)
	for _, warning := range l.Warnings {
		klog.Warning(warning)
	}
}

// asInKubernetes gives a line the keys that log pipelines expect: ts in milliseconds, and v unless it is an error.
func asInKubernetes(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
		return slog.Float64("ts", float64(a.Value.Time().UnixMicro())/1000)
	}
	switch level, isLevel := a.Value.Any().(slog.Level); {
	case !isLevel:
		return a
	case level >= slog.LevelError:
		return slog.Attr{}
	default:
		return slog.Int("v", max(0, -int(level)))
	}
}
