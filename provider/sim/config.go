package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/tags"
	"github.com/shardscaler/shardscaler/provider/internal/yamlfile"
	"github.com/shardscaler/shardscaler/provider/pricespec"
)

const (
	// maxNameLength leaves room for the rest of a node's name in a label value.
	maxNameLength = 40
	// maxSize keeps a group's state within one ConfigMap.
	maxSize = 5000
)

// Config describes a simulated cloud.
type Config struct {
	Groups []GroupConfig `json:"groups"`
}

// GroupConfig describes one node group. Name, Max, CPU and Memory are required.
type GroupConfig struct {
	Name string `json:"name"`
	Min  int    `json:"min"`
	Max  int    `json:"max"`
	// InitialSize is how many nodes the group starts with. They boot at once and have no faults.
	InitialSize int `json:"initialSize"`

	CPU    Quantity `json:"cpu"`
	Memory Quantity `json:"memory"`
	// Pods is how many pods a node takes; zero means 110.
	Pods   int               `json:"pods"`
	GPU    int               `json:"gpu"`
	Labels map[string]string `json:"labels"`
	Taints []corev1.Taint    `json:"taints"`
	Zone   string            `json:"zone"`
	// Image is any text. Instances that were bought with another are outdated.
	Image string `json:"image,omitempty"`

	BootTime    metav1.Duration  `json:"bootTime"`
	HourlyPrice float64          `json:"hourlyPrice"`
	Options     provider.Options `json:"options"`
	Faults      Faults           `json:"faults"`
}

// Faults make a group misbehave. An instance keeps the ones that it was bought with.
type Faults struct {
	// Stockout makes new instances report that capacity has run out.
	Stockout bool `json:"stockout"`
	// Hang makes changes neither answer nor take effect.
	Hang bool `json:"hang"`
	// NeverRegister makes new instances run without ever getting a Node.
	NeverRegister bool `json:"neverRegister"`
	// StartupTaint is the key of a NoSchedule taint that a new Node has for its first StartupTime.
	StartupTaint string          `json:"startupTaint"`
	StartupTime  metav1.Duration `json:"startupTime"`
}

// Quantity is an amount in Kubernetes' notation, such as "500m" or "16Gi".
type Quantity string

// UnmarshalJSON takes a bare number as well as text. What is neither fails the group's check.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(q)) != nil {
		*q = Quantity(data)
	}
	return nil
}

// numbers are the fields that may be quoted, or be a percentage.
var numbers = []yamlfile.Number{
	{Path: "groups.*.hourlyPrice", Parse: parsePriceOrZero},
	{Path: "groups.*.options.hourlyPrice", Parse: pricespec.Parse},
	{Path: "groups.*.options.minSaving", Parse: func(text string) (float64, error) { return tags.Share(text, 1) }},
}

// parsePriceOrZero reads 0 as the default, which is no price.
func parsePriceOrZero(text string) (float64, error) {
	if amount, err := strconv.ParseFloat(text, 64); err == nil && amount == 0 {
		return 0, nil
	}
	return pricespec.Parse(text)
}

// LoadConfig reads and checks a YAML file.
func LoadConfig(path string) (Config, error) {
	config, err := yamlfile.Read[Config](path, numbers...)
	if err != nil {
		return Config{}, err
	}
	if len(config.Groups) == 0 {
		return Config{}, fmt.Errorf("%s: there are no groups", path)
	}
	for _, group := range config.Groups {
		if _, err := config.group(group.Name); err != nil {
			return Config{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	return config, nil
}

// group finds and checks a group.
func (c Config) group(name string) (GroupConfig, error) {
	named := func(g GroupConfig) bool { return g.Name == name }
	i := slices.IndexFunc(c.Groups, named)
	if i < 0 {
		return GroupConfig{}, fmt.Errorf("there is no group %q", name)
	}
	if slices.ContainsFunc(c.Groups[i+1:], named) {
		return GroupConfig{}, fmt.Errorf("two groups are named %q", name)
	}
	g := c.Groups[i]
	if err := cmp.Or(g.checkSizes(), g.CPU.check("cpu"), g.Memory.check("memory"), g.checkLabels(), g.checkTaints(),
		g.checkOptions()); err != nil {
		return GroupConfig{}, fmt.Errorf("group %q: %w", name, err)
	}
	if written := g.Options.Consolidation; written != nil {
		consolidation, err := provider.ParseConsolidation(string(*written))
		if err != nil {
			return GroupConfig{}, fmt.Errorf("group %q: consolidation is %q: %w", name, *written, err)
		}
		g.Options.Consolidation = &consolidation
	}
	return g, nil
}

func (g GroupConfig) checkSizes() error {
	switch {
	case len(g.Name) > maxNameLength || len(validation.IsDNS1123Label(g.Name)) > 0:
		return fmt.Errorf("name must be 1 to %d lower-case letters, digits and inner dashes", maxNameLength)
	case g.Max < 1 || g.Max > maxSize:
		return fmt.Errorf("max must be from 1 to %d", maxSize)
	case g.Min < 0 || g.Min > g.Max:
		return fmt.Errorf("min must be from 0 to max (%d)", g.Max)
	case g.InitialSize < 0 || g.InitialSize > maxSize:
		return fmt.Errorf("initialSize must be from 0 to %d", maxSize)
	case g.Pods < 0 || g.GPU < 0 || g.HourlyPrice < 0:
		return errors.New("pods, gpu and hourlyPrice cannot be negative")
	}
	return nil
}

func (q Quantity) check(field string) error {
	if amount, err := tags.Quantity(string(q)); err != nil || amount.IsZero() {
		return fmt.Errorf("%s must be a positive quantity such as 4, 500m or 16Gi, not %q", field, q)
	}
	return nil
}

func (g GroupConfig) checkLabels() error {
	for _, key := range slices.Sorted(maps.Keys(g.Labels)) {
		if err := checkPair("label", key, g.Labels[key]); err != nil {
			return err
		}
	}
	return checkPair("zone", corev1.LabelTopologyZone, g.Zone)
}

func (g GroupConfig) checkTaints() error {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if g.Faults.StartupTaint == "" && g.Faults.StartupTime.Duration != 0 {
		return errors.New("startupTime needs a startupTaint")
	}
	taints := withStartupTaint(g.Taints, g.Faults.StartupTaint)
	for i, taint := range taints {
		if err := checkPair("taint", taint.Key, taint.Value); err != nil {
			return err
		}
		if !slices.Contains(effects, taint.Effect) {
			return fmt.Errorf("taint %q: effect must be NoSchedule, PreferNoSchedule or NoExecute", taint.Key)
		}
		if slices.ContainsFunc(taints[:i], func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			return fmt.Errorf("taint %q is given twice", taint.Key)
		}
	}
	return nil
}

func checkPair(kind, key, value string) error {
	if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return fmt.Errorf("%s %q: %s", kind, key+"="+value, problems[0])
	}
	return nil
}

func (g GroupConfig) checkOptions() error {
	o := g.Options
	for _, threshold := range []*float64{o.ScaleDownUtilizationThreshold, o.ScaleDownGPUUtilizationThreshold} {
		if threshold != nil && (*threshold < 0 || *threshold > 1) {
			return fmt.Errorf("a utilisation threshold must be from 0 to 1, not %v", *threshold)
		}
	}
	for _, d := range []*metav1.Duration{
		&g.BootTime, &g.Faults.StartupTime, o.ScaleDownUnneededTime, o.ScaleDownUnreadyTime,
		o.ScaleDownDelayAfterAdd, o.MaxNodeProvisionTime, o.MaxNodeStartupTime, o.MaxNodeAge,
	} {
		if d != nil && d.Duration < 0 {
			return fmt.Errorf("a time cannot be negative, as %v is", d.Duration)
		}
	}
	return nil
}
