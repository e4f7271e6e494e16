package tags

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/pricespec"
)

func TestEveryOptionHasAKey(t *testing.T) {
	for field := range reflect.TypeFor[provider.Options]().Fields() {
		value := map[reflect.Kind]string{reflect.Bool: "false", reflect.Float64: "0.5", reflect.Struct: "0s", reflect.String: "Replace"}[field.Type.Elem().Kind()]
		got, err := Options(map[string]string{"p/" + strings.ToLower(field.Name): value}, "p/")
		if err != nil || reflect.ValueOf(got).FieldByName(field.Name).IsNil() {
			t.Errorf("%s was not set (%v)", field.Name, err)
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	got, err := Options(map[string]string{
		"p/scale-down-utilization-threshold": "57 %",
		"p/ignoreDaemonSetsUtilization":      "True",
		"p/scaledownunneededtime":            " 1m30s\r\n",
		"p/maxnodestartuptime":               "1H",
		"p/scale-down-unready-time":          "",
		"p/max-node-provision-time":          "15",
		"p/scaledowngpuutilizationthreshold": "NaN",
		"p/somebody-elses":                   "x",
		"q/zeroormaxnodescaling":             "true",
	}, "p/")
	want := provider.Options{
		ScaleDownUtilizationThreshold: new(0.57), IgnoreDaemonSetsUtilization: new(true),
		ScaleDownUnneededTime: &metav1.Duration{Duration: 90 * time.Second}, MaxNodeStartupTime: &metav1.Duration{Duration: time.Hour},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	const ignored = `p/max-node-provision-time is "15": want a duration, such as 90s or 1h30m
p/scaledowngpuutilizationthreshold is "NaN": want a share from 0 to 1, such as 0.6 or 60%`
	if err == nil || err.Error() != ignored {
		t.Errorf("got %v, want %s", err, ignored)
	}
}

func TestAThresholdJustAboveOneMeansEveryNode(t *testing.T) {
	got, err := Options(map[string]string{"scaledownutilizationthreshold": "1.01", "scaledowngpuutilizationthreshold": "50"}, "")
	if diff := cmp.Diff(provider.Options{ScaleDownUtilizationThreshold: new(1.0)}, got); diff != "" || err == nil {
		t.Errorf("want 1, and 50 refused as ambiguous: got %v\n%s", err, diff)
	}
}

func TestABadPriceCanBeToldFromOtherFaults(t *testing.T) {
	got, err := Options(map[string]string{"hourly-price": "$0.10", "min-saving": "1.5", "consolidation": "remove"}, "")
	if diff := cmp.Diff(provider.Options{Consolidation: new(provider.ConsolidationRemove)}, got); diff != "" || !errors.Is(err, pricespec.ErrBad) {
		t.Errorf("want the price and the saving left out: got %v\n%s", err, diff)
	}
}

func FuzzAValueIsEitherStorableOrLeftOut(f *testing.F) {
	f.Add("scaledownutilizationthreshold", "20%")
	f.Add("max-node-startup-time", "1h")
	f.Add("zeroormaxnodescaling", "TRUE")
	f.Fuzz(func(t *testing.T, name, value string) {
		got, ignored := Options(map[string]string{name: value}, "")
		if _, err := json.Marshal(got); err != nil || ignored != nil && got != (provider.Options{}) {
			t.Errorf("got %+v with %v; storing it: %v", got, ignored, err)
		}
	})
}

func TestAMisspeltKeyIsReported(t *testing.T) {
	for key, meant := range map[string]string{
		"p/scale-down-uneeded-time":    "p/scaledownunneededtime",
		"shardscaler.dev/shrad":        provider.ShardLabel,
		"shardscaler.dev/Mode":         provider.ModeLabel,
		"shardscaler.dev/max-node-age": "p/maxnodeage",
		provider.ModeLabel:             "",
		"shardscaler.dev/replace":      "",
		"p/somebody-elses":             "",
		"q/surg":                       "",
	} {
		got, err := Options(map[string]string{key: "1h"}, "p/")
		if got != (provider.Options{}) || (err == nil) != (meant == "") || err != nil && !strings.Contains(err.Error(), "mean "+meant+"?") {
			t.Errorf("%s: got %+v and %v, want it taken for %q", key, got, err, meant)
		}
	}
}
