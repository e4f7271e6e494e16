package flags

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
)

// share is a number from 0 to whole, which may also be written as a percentage.
type share struct {
	value *float64
	whole float64
}

func (*share) Type() string     { return "float" }
func (s *share) String() string { return strconv.FormatFloat(*s.value, 'g', -1, 64) }

func (s *share) Set(text string) error {
	number, percent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(number, 64)
	if percent {
		value = value * s.whole / 100
	}
	if err != nil || !(value >= 0 && value <= s.whole) {
		return fmt.Errorf("want a number from 0 to %g, or a percentage", s.whole)
	}
	*s.value = value
	return nil
}

// threshold is a share of 1. People give Cluster Autoscaler a little more, such as 1.01, to mean every node.
type threshold struct{ share }

func (t *threshold) Set(text string) error {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value > 1 && value <= 2 {
		text = "1"
	}
	return t.share.Set(text)
}

// taintKeys is a repeatable flag. A value that no taint could have as its key would silently match nothing.
type taintKeys []string

func (*taintKeys) Type() string     { return "key" }
func (k *taintKeys) String() string { return strings.Join(*k, ",") }

func (k *taintKeys) Set(text string) error {
	for key := range strings.SplitSeq(text, ",") {
		key = strings.TrimSpace(key)
		if len(validation.IsQualifiedName(key)) > 0 {
			return errors.New("want a taint's key, without its value or effect")
		}
		*k = append(*k, key)
	}
	return nil
}

type consolidation provider.Consolidation

func (*consolidation) Type() string     { return "remove|replace" }
func (c *consolidation) String() string { return string(*c) }

func (c *consolidation) Set(text string) error {
	parsed, err := provider.ParseConsolidation(text)
	if err != nil {
		return err
	}
	*c = consolidation(parsed)
	return nil
}

// negated is a true-or-false flag that stores its opposite.
type negated bool

func (*negated) Type() string     { return "bool" }
func (n *negated) String() string { return strconv.FormatBool(!bool(*n)) }

func (n *negated) Set(text string) error {
	value, err := strconv.ParseBool(text)
	*n = negated(!value)
	return err
}

// maxBound keeps a bound in GiB countable in bytes.
const maxBound = 1<<33 - 1

type bounds config.Range

func (*bounds) Type() string     { return "min:max" }
func (b *bounds) String() string { return fmt.Sprintf("%d:%d", b.Min, b.Max) }

func (b *bounds) Set(text string) error {
	first, second, _ := strings.Cut(text, ":")
	least, errLeast := strconv.ParseInt(first, 10, 64)
	most, errMost := strconv.ParseInt(second, 10, 64)
	if errLeast != nil || errMost != nil || least < 0 || most < least {
		return errors.New("want min:max, two whole numbers in rising order")
	}
	b.Min, b.Max = min(least, maxBound), min(most, maxBound)
	return nil
}

type gpuBounds map[string]config.Range

func (*gpuBounds) Type() string   { return "type:min:max" }
func (*gpuBounds) String() string { return "" }

func (g *gpuBounds) Set(text string) error {
	kind, rest, _ := strings.Cut(text, ":")
	var b bounds
	if err := b.Set(rest); err != nil || kind == "" {
		return errors.New("want type:min:max, such as nvidia-l4:0:8")
	}
	if *g == nil {
		*g = gpuBounds{}
	}
	(*g)[kind] = config.Range(b)
	return nil
}

// graceCap is one band for all priorities.
type graceCap []config.Band

func (*graceCap) Type() string     { return "int" }
func (g *graceCap) String() string { return strconv.Itoa(int((*g)[0].MaxGrace.Seconds())) }

func (g *graceCap) Set(text string) error {
	grace, err := parseSeconds(text)
	if err != nil {
		return errors.New("want a number of seconds")
	}
	*g = graceCap{{MaxGrace: grace}}
	return nil
}

func parseSeconds(text string) (time.Duration, error) {
	seconds, err := strconv.ParseUint(text, 10, 31)
	return time.Duration(seconds) * time.Second, err
}

type bands []config.Band

func (*bands) Type() string   { return "priority:seconds,..." }
func (*bands) String() string { return "" }

func (b *bands) Set(text string) error {
	if text == "" {
		return nil
	}
	var parsed bands
	for entry := range strings.SplitSeq(text, ",") {
		first, second, _ := strings.Cut(strings.TrimSpace(entry), ":")
		priority, errPriority := strconv.ParseInt(first, 10, 32)
		grace, errGrace := parseSeconds(second)
		if errPriority != nil || errGrace != nil {
			return fmt.Errorf("want priority:seconds, not %q", entry)
		}
		parsed = append(parsed, config.Band{Priority: int32(priority), MaxGrace: grace})
	}
	slices.SortFunc(parsed, func(a, b config.Band) int { return cmp.Compare(a.Priority, b.Priority) })
	for i := 1; i < len(parsed); i++ {
		if parsed[i].Priority == parsed[i-1].Priority {
			return fmt.Errorf("priority %d is given twice", parsed[i].Priority)
		}
	}
	*b = parsed
	return nil
}
