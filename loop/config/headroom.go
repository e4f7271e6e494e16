package config

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxSpare is the most spare pods that one rule may ask for.
const MaxSpare = 100_000

const (
	maxHeadroomRules = 100
	// maxPerRule bounds each of a rule's lists.
	maxPerRule = 50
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
	Windows                Windows
	// PrePull names the images to keep on the rule's nodes.
	PrePull, ImagePullSecrets []string
}

func readHeadroom(v value) []HeadroomRule {
	return namedRules(v, maxHeadroomRules, readHeadroomRule, func(r HeadroomRule) string { return r.Name })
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

// namedRules reads a list in which no two rules may have the same name.
func namedRules[T any](v value, limit int, read func(value) T, nameOf func(T) string) []T {
	paths := map[string]string{}
	return list(v, limit, func(v value) T {
		rule := read(v)
		if first, taken := paths[nameOf(rule)]; taken {
			v.failf("the name %q is already used by %s", nameOf(rule), first)
		}
		paths[nameOf(rule)] = v.path
		return rule
	})
}

func readRuleName(v value) string {
	if len(validation.IsDNS1123Label(v.text())) > 0 {
		v.failf("invalid name %q: use up to 63 lower-case letters, digits and dashes, with no dash at either end", v.text())
	}
	return v.text()
}
