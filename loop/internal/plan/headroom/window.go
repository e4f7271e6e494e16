package headroom

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
)

// NextChange returns the first moment after now at which a window opens or closes, or zero if none will.
func NextChange(rules []Rule, now time.Time) time.Time {
	var next time.Time
	for _, rule := range rules {
		for _, w := range rule.Windows {
			for _, edge := range []time.Time{startAfter(w, now), closesAt(w, now)} {
				if !edge.IsZero() && (next.IsZero() || edge.Before(next)) {
					next = edge
				}
			}
		}
	}
	return next
}

// FrozenAt returns the rules that apply at one moment, made to apply always.
func FrozenAt(rules []Rule, now time.Time) (frozen []Rule) {
	for _, rule := range rules {
		if rule.appliesAt(now) {
			rule.Windows = nil
			frozen = append(frozen, rule)
		}
	}
	return frozen
}

// closesAt returns the end of the oldest occurrence that is open now, or zero if none is.
func closesAt(w config.Window, now time.Time) time.Time {
	start := startAfter(w, now.Add(-w.Duration))
	if start.IsZero() || start.After(now) {
		return time.Time{}
	}
	return start.Add(w.Duration)
}

// startAfter runs the schedule on wall-clock times. Given the zone itself, the cron
// library would miss a start in the skipped hour, and double one in the repeated hour.
func startAfter(w config.Window, t time.Time) time.Time {
	for wallClock := w.Starts.Next(t.UTC().Add(offset(t, w.Zone))); !wallClock.IsZero(); wallClock = w.Starts.Next(wallClock) {
		if start := firstReached(wallClock, w.Zone); start.After(t) {
			return start
		}
	}
	return time.Time{}
}

// firstReached returns when the zone's clocks first show the wall-clock time, or jump past it.
func firstReached(wallClock time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	before, after := offset(wallClock.Add(-day), zone), offset(wallClock.Add(day), zone)
	for _, guess := range []time.Duration{before, after} {
		if t := wallClock.Add(-guess); offset(t, zone) == guess {
			return t
		}
	}
	jump, _ := wallClock.Add(-before).In(zone).ZoneBounds()
	return jump.UTC()
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
