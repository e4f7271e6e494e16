package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The container image has no time zone files.

	"github.com/robfig/cron/v3"
)

const (
	maxWindow = 31 * 24 * time.Hour
	// maxEdges bounds the search for the end of windows that keep overlapping. It covers a day of one start a minute.
	maxEdges = 2000
	// everyHour is a cron.SpecSchedule's set of all hours.
	everyHour = 1<<24 - 1
)

// Windows says when a rule applies: while any of them is open, or always if there is none.
type Windows []Window

// Window is a period that recurs. Its duration is elapsed time, whatever the clocks do meanwhile.
type Window struct {
	starts   *cron.SpecSchedule
	zone     *time.Location
	duration time.Duration
}

// Apply says whether the rule applies at a moment.
func (all Windows) Apply(now time.Time) bool {
	return len(all) == 0 || slices.ContainsFunc(all, func(w Window) bool { return !w.closesAt(now).IsZero() })
}

// NextEdge returns the first moment after now at which a window opens or closes, or zero if none will.
func (all Windows) NextEdge(now time.Time) (next time.Time) {
	for _, w := range all {
		for _, edge := range []time.Time{w.startAfter(now), w.closesAt(now)} {
			if !edge.IsZero() && (next.IsZero() || edge.Before(next)) {
				next = edge
			}
		}
	}
	return next
}

// NextChange returns when Apply next gives another answer, or zero if that is never or too far to find.
func (all Windows) NextChange(now time.Time) time.Time {
	applies := all.Apply(now)
	for range maxEdges / max(1, len(all)) {
		now = all.NextEdge(now)
		if now.IsZero() || all.Apply(now) != applies {
			return now
		}
	}
	return time.Time{}
}

// closesAt returns the end of the oldest occurrence that is open now, or zero if none is.
func (w Window) closesAt(now time.Time) time.Time {
	start := w.startAfter(now.Add(-w.duration))
	if start.IsZero() || start.After(now) {
		return time.Time{}
	}
	return start.Add(w.duration)
}

// startAfter runs a schedule that names its hours on wall-clock times. Given the zone itself, the cron library would miss
// a start in the skipped hour, and double one in the repeated hour. That is right only for a schedule of every hour.
func (w Window) startAfter(t time.Time) time.Time {
	if w.starts.Hour&everyHour == everyHour {
		return w.starts.Next(t.In(w.zone)).UTC()
	}
	for wallClock := w.starts.Next(t.UTC().Add(offset(t, w.zone))); !wallClock.IsZero(); wallClock = w.starts.Next(wallClock) {
		if start := firstReached(wallClock, w.zone); start.After(t) {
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

func readWindow(v value) Window {
	w := Window{zone: time.UTC}
	v.fields(keys{
		"cron":     func(v value) { w.starts = readCron(v) },
		"timeZone": func(v value) { w.zone = readZone(v) },
		"duration": func(v value) {
			if w.duration = v.duration(); w.duration < time.Second || w.duration > maxWindow {
				v.failf("%s is not from 1s to %.0fh", v.text(), maxWindow.Hours())
			}
		},
	}, "cron", "duration")
	return w
}

func readCron(v value) *cron.SpecSchedule {
	text := v.text()
	if strings.Contains(text, "TZ=") || strings.HasPrefix(text, "@every") {
		v.failf("invalid cron %q: use five fields, and put the time zone in timeZone", text)
		return nil
	}
	fields := strings.Fields(text)
	if len(fields) == 5 {
		fields[4] = listWeekdays(fields[4])
	}
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		v.failf("invalid cron %q (minute, hour, day, month, weekday 0-7): %s", text, strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		v.failf("cron %q never comes", text)
	}
	return schedule.(*cron.SpecSchedule) // Only @every has another type.
}

var weekdayRange = regexp.MustCompile(`^(\w+)(?:-(\w+)(?:/([1-7]))?)?$`)

// listWeekdays writes a weekday field's days and ranges as lists of 0 to 6. The cron library knows neither 7 for Sunday,
// nor whole names, nor ranges that pass the end of the week, such as sat-sun. Anything else is left for it to judge.
func listWeekdays(field string) string {
	var items []string
	for item := range strings.SplitSeq(field, ",") {
		parts := weekdayRange.FindStringSubmatch(item)
		if parts == nil || weekday(parts[1]) < 0 || weekday(cmp.Or(parts[2], parts[1])) < 0 {
			items = append(items, item)
			continue
		}
		first, last := weekday(parts[1]), weekday(cmp.Or(parts[2], parts[1]))
		if last < first {
			last += 7
		}
		step, _ := strconv.Atoi(cmp.Or(parts[3], "1"))
		for day := first; day <= last; day += step {
			items = append(items, strconv.Itoa(day%7))
		}
	}
	return strings.Join(items, ",")
}

// weekday reads a number from 0 to 7, or at least three letters of a day's name. It returns -1 for anything else.
func weekday(text string) int {
	for day := range 8 {
		name := strings.ToLower(time.Weekday(day % 7).String())
		if text == strconv.Itoa(day) || len(text) >= 3 && strings.HasPrefix(name, strings.ToLower(text)) {
			return day
		}
	}
	return -1
}

func readZone(v value) *time.Location {
	zone, err := time.LoadLocation(v.text())
	if err != nil || zone == time.Local { // Replicas could disagree about Local.
		v.failf("unknown time zone %q: use a name such as Europe/Berlin or UTC", v.text())
	}
	return zone
}
