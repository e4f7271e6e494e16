package config

import (
	"strings"
	"time"
	_ "time/tzdata" // The container image has no time zone files.

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxSpare is the most spare pods that one rule may ask for.
const MaxSpare = 100_000

const (
	maxHeadroomRules = 100
	// maxPerRule bounds each of a headroom rule's lists.
	maxPerRule = 50
	maxWindow  = 31 * 24 * time.Hour
)

// HeadroomRule keeps room free for pods of one size.
type HeadroomRule struct {
	Name         string
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	// Pod is what one spare pod requests.
	Pod corev1.ResourceList
	// At most one of these is above zero. FreeBasisPoints is freePercent in hundredths, and below 10,000.
	FreeBasisPoints, Count int
	// Windows says when the rule applies. With none, it always does.
	Windows []Window
	// PrePull names the images to keep on the rule's nodes.
	PrePull, ImagePullSecrets []string
}

// Window is a period that recurs.
type Window struct {
	// Starts knows nothing of Zone: give it a wall-clock reading labelled as UTC.
	Starts   cron.Schedule
	Zone     *time.Location
	Duration time.Duration
}

func readHeadroom(v value) []HeadroomRule {
	paths := map[string]string{}
	return list(v, maxHeadroomRules, func(v value) HeadroomRule {
		rule := readHeadroomRule(v)
		if first, taken := paths[rule.Name]; taken {
			v.failf("the name %q is already used by %s", rule.Name, first)
		}
		paths[rule.Name] = v.path
		return rule
	})
}

func readHeadroomRule(v value) HeadroomRule {
	var r HeadroomRule
	given := v.fields(keys{
		"name":             func(v value) { r.Name = readRuleName(v) },
		"nodeSelector":     func(v value) { r.NodeSelector = readLabels(v) },
		"tolerations":      func(v value) { r.Tolerations = list(v, maxPerRule, readToleration) },
		"pod":              func(v value) { r.Pod = readRequests(v) },
		"freePercent":      func(v value) { r.FreeBasisPoints = v.basisPoints() },
		"count":            func(v value) { r.Count = v.whole(MaxSpare) },
		"windows":          func(v value) { r.Windows = list(v, maxPerRule, readWindow) },
		"prePull":          func(v value) { r.PrePull = list(v, maxPerRule, readImage) },
		"imagePullSecrets": func(v value) { r.ImagePullSecrets = list(v, maxPerRule, readSecretName) },
	}, "name", "pod")
	switch {
	case given["freePercent"] && given["count"]:
		v.failf("give freePercent or count, not both")
	case !given["freePercent"] && !given["count"]:
		v.failf("freePercent or count is required")
	}
	return r
}

func readRuleName(v value) string {
	if len(validation.IsDNS1123Label(v.text())) > 0 {
		v.failf("invalid name %q: use up to 63 lower-case letters, digits and dashes, with no dash at either end", v.text())
	}
	return v.text()
}

func readWindow(v value) Window {
	w := Window{Zone: time.UTC}
	v.fields(keys{
		"cron":     func(v value) { w.Starts = readCron(v) },
		"timeZone": func(v value) { w.Zone = readZone(v) },
		"duration": func(v value) {
			if w.Duration = v.duration(); w.Duration < time.Second || w.Duration > maxWindow {
				v.failf("%s is not from 1s to %.0fh", v.text(), maxWindow.Hours())
			}
		},
	}, "cron", "duration")
	return w
}

func readCron(v value) cron.Schedule {
	text := v.text()
	if strings.Contains(text, "TZ=") || strings.HasPrefix(text, "@every") {
		v.failf("invalid cron %q: use five fields, and put the time zone in timeZone", text)
		return nil
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		v.failf("invalid cron %q (minute, hour, day, month, weekday 0-6): %s", text, strings.Join(strings.Fields(err.Error()), " "))
	} else if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		v.failf("cron %q never comes", text)
	}
	return schedule
}

func readZone(v value) *time.Location {
	zone, err := time.LoadLocation(v.text())
	if err != nil || zone == time.Local { // Replicas could disagree about Local.
		v.failf("unknown time zone %q: use a name such as Europe/Berlin or UTC", v.text())
	}
	return zone
}
