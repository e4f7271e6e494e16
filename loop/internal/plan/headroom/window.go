package headroom

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
)

// NextChange returns the first moment after now at which a window opens or closes, or zero if none will.
func NextChange(rules []Rule, now time.Time) time.Time {
	var all config.Windows
	for _, rule := range rules {
		all = append(all, rule.Windows...)
	}
	return all.NextEdge(now)
}

// FrozenAt returns the rules that apply at one moment, made to apply always.
func FrozenAt(rules []Rule, now time.Time) (frozen []Rule) {
	for _, rule := range rules {
		if rule.Windows.Apply(now) {
			rule.Windows = nil
			frozen = append(frozen, rule)
		}
	}
	return frozen
}
