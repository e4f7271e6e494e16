package config

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// This file reads the parts of a pod's spec that a headroom rule borrows.

var (
	// A long exponent would keep the quantity's parser busy for minutes.
	longExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
	maxRequest   = resource.MustParse("1Pi")

	imageName = regexp.MustCompile(`^` +
		`(([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:]+\])(:\d+)?/)?` + // registry
		imagePathPart + `(/` + imagePathPart + `)*` +
		`(:\w[\w.-]{0,127})?` + // tag
		`(@(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}))?$`)
)

const imagePathPart = `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`

func readLabels(v value) map[string]string {
	labels := map[string]string{}
	for _, e := range v.entries() {
		labels[e.labelKey(e.key)] = e.labelValue()
	}
	return labels
}

func (v value) labelKey(key string) string {
	if len(validation.IsQualifiedName(key)) > 0 {
		v.failf("invalid key %q: use up to 63 letters, digits and inner - _ or . after an optional prefix such as example.com/", key)
	}
	return key
}

func (v value) labelValue() string {
	if len(validation.IsValidLabelValue(v.text())) > 0 {
		v.failf("invalid value %q: use up to 63 letters, digits and inner - _ or .", v.text())
	}
	return v.text()
}

func readToleration(v value) corev1.Toleration {
	var t corev1.Toleration
	v.fields(keys{
		"key": func(v value) {
			if v.text() != "" {
				t.Key = v.labelKey(v.text())
			}
		},
		"operator": func(v value) { t.Operator = oneOf(v, corev1.TolerationOpEqual, corev1.TolerationOpExists) },
		"value":    func(v value) { t.Value = v.labelValue() },
		"effect": func(v value) {
			t.Effect = oneOf(v, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
		},
		"tolerationSeconds": func(v value) { t.TolerationSeconds = new(int64(v.whole(1<<31 - 1))) },
	})
	switch exists := t.Operator == corev1.TolerationOpExists; {
	case exists && t.Value != "":
		v.failf("operator Exists takes no value")
	case !exists && t.Key == "":
		v.failf("key is required, unless the operator is Exists")
	case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
		v.failf("tolerationSeconds needs effect NoExecute")
	}
	return t
}

func readRequests(v value) corev1.ResourceList {
	requests := corev1.ResourceList{}
	for _, e := range v.entries() {
		switch {
		case e.key == "cpu", e.key == "memory", e.key == "ephemeral-storage":
		case strings.Contains(e.key, "/"), strings.HasPrefix(e.key, corev1.ResourceHugePagesPrefix):
			e.labelKey(e.key)
		case e.node.Kind == yaml.MappingNode:
			e.failf("write the requests directly, as in pod: {cpu: 1, memory: 1Gi}")
		default:
			v.unknown(e.key, []string{"cpu", "memory", "ephemeral-storage", "nvidia.com/gpu"})
		}
		if amount := readQuantity(e); !amount.IsZero() {
			requests[corev1.ResourceName(e.key)] = amount
		}
	}
	if len(requests) == 0 {
		v.failf("requests nothing: write, for example, {cpu: 1, memory: 1Gi}")
	}
	return requests
}

func readQuantity(e entry) resource.Quantity {
	text := e.text()
	if e.empty() || e.err != nil {
		return resource.Quantity{}
	}
	if longExponent.MatchString(text) {
		e.failf("%s is out of range", text)
		return resource.Quantity{}
	}
	amount, err := resource.ParseQuantity(text)
	switch {
	case err != nil || !strings.ContainsAny(text, "0123456789"):
		e.failf("expected a quantity such as 2, 500m or 4Gi, found %q", text)
	case amount.Sign() < 0 || amount.Cmp(maxRequest) > 0:
		e.failf("%s is not from 0 to %s", text, &maxRequest)
	case e.key == "cpu" && amount.Format == resource.BinarySI:
		e.failf("%s is a size: CPU is in cores, such as 2 or 500m", text)
	case strings.Contains(e.key, "/") && amount.MilliValue()%1000 != 0:
		e.failf("%s is not a whole number", text)
	case e.key != "cpu" && !strings.Contains(e.key, "/") && amount.Sign() > 0 && amount.Value() < 1<<20:
		e.failf("%s is less than 1Mi: write the unit as Mi or Gi", text)
	}
	return amount
}

func readImage(v value) string {
	if !imageName.MatchString(v.text()) {
		v.failf("invalid image %q: expected a name such as registry.example.com/team/app:1.2", v.text())
	}
	return v.text()
}

// readSecretName takes a bare name, or {name: ...} as in a pod.
func readSecretName(v value) string {
	var name string
	if v.node.Kind == yaml.MappingNode {
		v.fields(keys{"name": func(v value) { name = v.text() }}, "name")
	} else {
		name = v.text()
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		v.failf("invalid Secret name %q", name)
	}
	return name
}
