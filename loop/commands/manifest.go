package commands

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
)

const programName = "shardscaler"

// manifest is what concerns shardscaler in some Kubernetes objects.
type manifest struct {
	// ours means that some object does.
	ours bool
	// configMaps has the live configuration and the priorities.
	configMaps []*corev1.ConfigMap
	// hasReplica means that a workload runs the autoscaler, with args.
	hasReplica bool
	args       []string
}

// readManifest returns an empty manifest for a text that is none.
func readManifest(text []byte) (m manifest, err error) {
	documents := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))), len(text))
	for {
		var document json.RawMessage
		var object metav1.PartialObjectMetadata
		// config.ParseFile reports a fault of syntax, with its line.
		if documents.Decode(&document) != nil {
			return m, nil
		}
		if json.Unmarshal(document, &object) != nil {
			continue
		}
		if err := m.add(object, document); err != nil {
			return m, fmt.Errorf("%s %s: %w", object.Kind, object.Name, err)
		}
	}
}

func (m *manifest) add(object metav1.PartialObjectMetadata, document []byte) error {
	m.ours = m.ours || object.Labels["app.kubernetes.io/name"] == programName
	switch {
	case object.Kind == "ConfigMap" && (object.Name == config.LiveName || object.Name == config.PrioritiesName):
		configMap := &corev1.ConfigMap{}
		m.ours, m.configMaps = true, append(m.configMaps, configMap)
		return json.Unmarshal(document, configMap)
	case object.Kind == "StatefulSet" || object.Kind == "Deployment":
		var workload appsv1.Deployment // Both have their pod in the same field.
		if err := json.Unmarshal(document, &workload); err != nil {
			return err
		}
		for _, c := range workload.Spec.Template.Spec.Containers {
			if c.Name == programName || strings.HasPrefix(path.Base(c.Image), programName+":") {
				m.ours, m.hasReplica = true, true
				m.args = slices.Concat(c.Command[min(1, len(c.Command)):], c.Args)
			}
		}
	}
	return nil
}

// settings fails for flags or priorities that a replica would refuse.
func (m manifest) settings(parseFlags FlagParser) (s problems.Settings, err error) {
	if m.hasReplica {
		s.Options, s.Expanders, err = checkFlags(m.args, parseFlags)
	}
	s.ConfigMaps = map[string][]string{}
	for _, c := range m.configMaps {
		namespace := cmp.Or(c.Namespace, s.Options.Namespace)
		if m.hasReplica { // Only the flags say which are read.
			s.ConfigMaps[c.Name] = append(s.ConfigMaps[c.Name], namespace)
		}
		if c.Name != config.PrioritiesName {
			continue
		}
		priorities, invalid := readPriorities(c)
		if invalid != nil {
			err = errors.Join(err, fmt.Errorf("ConfigMap %s: %w", c.Name, invalid))
		} else if namespace == s.Options.Namespace {
			s.Priorities = priorities
		}
	}
	return s, err
}

func checkFlags(args []string, parseFlags FlagParser) (config.Options, []scaleup.Expander, error) {
	// The kubelet fills in such a variable.
	o, err := parseFlags(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.Contains(arg, "=$(") }))
	if err != nil {
		return o, nil, err
	}
	expanders, err := scaleup.ParseExpanders(o.ScaleUp.Expanders)
	if err != nil {
		return o, nil, fmt.Errorf("--expander: %w", err)
	}
	given := func(flag string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag) })
	}
	if slices.Contains(expanders, scaleup.GRPC) && (!given("--grpc-expander-url") || !given("--grpc-expander-cert")) {
		return o, nil, errors.New("--expander=grpc needs --grpc-expander-url and --grpc-expander-cert")
	}
	return o, expanders, nil
}

func readPriorities(configMap *corev1.ConfigMap) (scaleup.Priorities, error) {
	text, err := observe.Entry(configMap, scaleup.PrioritiesKey)
	if err != nil {
		return scaleup.Priorities{}, err
	}
	return scaleup.ParsePriorities(text)
}
