package flags

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shardscaler/shardscaler/loop/config"
)

func TestNoFlagsGiveTheDefaults(t *testing.T) {
	t.Setenv("POD_NAME", "shardscaler-2")
	got, err := Parse(nil)
	if err != nil {
		t.Fatal(err)
	}
	want := config.Defaults()
	want.Election.Name, want.Election.Namespace = "shardscaler-2", "kube-system"
	if diff := cmp.Diff(want, got.Options); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got.API.QPS != 500 || got.API.Burst != 500 || got.Address != ":8085" {
		t.Errorf("got %+v at %s", got.API, got.Address)
	}
}

func TestFlagsReachTheirSettings(t *testing.T) {
	for args, change := range map[string]func(*config.Options){
		"--namespace=ops":            func(o *config.Options) { o.Namespace, o.Election.Namespace = "ops", "ops" },
		"--state-namespace state":    func(o *config.Options) { o.Election.Namespace = "state" },
		"--leader-elect=False":       func(o *config.Options) { o.Election.Elect = false },
		"--scan_interval=3s":         func(o *config.Options) { o.ScanInterval, o.Election.DiscoveryInterval = 3*time.Second, 3*time.Second },
		"--max-empty-bulk-delete=25": func(o *config.Options) { o.ScaleDown.MaxRemovals = 25 },
		"--max-scale-down-parallelism=7 --max-empty-bulk-delete=25": func(o *config.Options) { o.ScaleDown.MaxRemovals = 7 },
		"--max-empty-bulk-delete=25 --max-scale-down-parallelism=7": func(o *config.Options) { o.ScaleDown.MaxRemovals = 7 },
		"--startup-taint=a --ignore-taint=b":                        func(o *config.Options) { o.Health.StartupTaints = []string{"a", "b"} },
		"--interruption-taint=a/b,c --interruption-taint=d":         func(o *config.Options) { o.Health.InterruptionTaints = []string{"a/b", "c", "d"} },
		"--cores-total=8:64": func(o *config.Options) { o.Limits.Cores = config.Range{Min: 8, Max: 64} },
		"--gpu-total=l4:0:8 --gpu-total=h100:1:2": func(o *config.Options) {
			o.Limits.GPUs = map[string]config.Range{"l4": {Max: 8}, "h100": {Min: 1, Max: 2}}
		},
		"--memory-total=0:9223372036854775807":     func(o *config.Options) { o.Limits.MemoryGiB.Max = maxBound },
		"--ignore-taint=a --startup-taint=b":       func(o *config.Options) { o.Health.StartupTaints = []string{"a", "b"} },
		"--scale-down-utilization-threshold=65%":   func(o *config.Options) { o.Group.ScaleDownUtilizationThreshold.Value = 0.65 },
		"--scale-down-utilization-threshold=1.01":  func(o *config.Options) { o.Group.ScaleDownUtilizationThreshold.Value = 1 },
		"--max-total-unready-percentage=20%":       func(o *config.Options) { o.Health.MaxUnreadyPercent = 20 },
		"--expendable-pods-priority-cutoff=-100":   func(o *config.Options) { o.ExpendableBelow = -100 },
		"--max-graceful-termination-sec=45":        func(o *config.Options) { o.Eviction.Bands = []config.Band{{MaxGrace: 45 * time.Second}} },
		"--max-node-group-backoff-duration=2m":     func(o *config.Options) { o.Provider.Backoff.Max = 2 * time.Minute },
		"--stderrthreshold=info --logtostderr -v0": func(*config.Options) {},
		"--drain-priority-config=1000:20,-5:300": func(o *config.Options) {
			o.Eviction.Bands = []config.Band{{Priority: -5, MaxGrace: 5 * time.Minute}, {Priority: 1000, MaxGrace: 20 * time.Second}}
		},
	} {
		base, _ := Parse(nil)
		change(&base.Options)
		if got, err := Parse(strings.Fields(args)); err != nil {
			t.Errorf("%s: %v", args, err)
		} else if diff := cmp.Diff(base.Options, got.Options); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}
}

func TestWrongFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"--no-such-flag":                                               "unknown flag: --no-such-flag",
		"--scan-interval=10":                                           "missing unit",
		"--scan-interval=0s":                                           "--scan-interval must be positive",
		"--scale-down-unneeded-time=-1m":                               "--scale-down-unneeded-time must not be negative",
		"--max-nodes-total=-1":                                         "--max-nodes-total must not be negative",
		"--max-node-provision-time=0":                                  "must be positive",
		"--max-node-group-backoff-duration=0":                          "must be positive",
		"--interruption-taint=a=b:NoSchedule":                          "without its value or effect",
		"--shards=0":                                                   "--shards must be between",
		"--cores-total=64:8":                                           "rising order",
		"--gpu-total=0:8":                                              "want type:min:max",
		"--scale-down-utilization-threshold=65":                        "from 0 to 1",
		"--scale-down-utilization-threshold=NaN":                       "from 0 to 1",
		"--drain-priority-config=1:2,1:3":                              "priority 1 is given twice",
		"--max-graceful-termination-sec=5,1:6":                         "number of seconds",
		"--max-empty-bulk-delete=-1":                                   "--max-empty-bulk-delete must not be negative",
		"--max-graceful-termination-sec=10m":                           "number of seconds",
		"--balance-similar-node-groups false":                          `unexpected argument "false"`,
		"--leader-elect-renew-deadline=20s":                            "--leader-elect-",
		"--balancing-label=a --balancing-ignore-label=b":               "cannot be used together",
		"--drain-priority-config=0:1 --max-graceful-termination-sec=1": "cannot be used together",
	} {
		if _, err := Parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
