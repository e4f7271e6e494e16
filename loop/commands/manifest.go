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
	// variableArgs are its other arguments, in which the kubelet fills in a $(VARIABLE).
	variableArgs []string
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
				m.setReplica(slices.Concat(c.Command[min(1, len(c.Command)):], c.Args))
			}
		}
	}
	return nil
}

func (m *manifest) setReplica(args []string) {
	m.ours, m.hasReplica = true, true
	m.args, m.variableArgs = nil, nil
	for i, arg := range args {
		// A flag's value may be the next argument.
		valueIsVariable := !strings.Contains(arg, "=") && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") && hasVariable(args[i+1])
		if hasVariable(arg) || valueIsVariable {
			m.variableArgs = append(m.variableArgs, arg)
		} else {
			m.args = append(m.args, arg)
		}
	}
}

func hasVariable(arg string) bool { return strings.Contains(arg, "$(") }

// knowsAllFlags must hold for a check that depends on several flags, or on the absence of one.
func (m *manifest) knowsAllFlags() bool { return m.hasReplica && len(m.variableArgs) == 0 }

// settings fails for flags or priorities that a replica would refuse.
func (m *manifest) settings(checks ReplicaChecks) (s problems.Settings, err error) {
	if m.hasReplica {
		s.Options, s.Expanders, err = m.checkFlags(checks)
	}
	s.ConfigMaps = map[string][]string{}
	for _, c := range m.configMaps {
		namespace := cmp.Or(c.Namespace, s.Options.Namespace)
		s.ConfigMaps[c.Name] = append(s.ConfigMaps[c.Name], namespace)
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
	if !m.knowsAllFlags() {
		return problems.Settings{}, err
	}
	return s, err
}

func (m *manifest) checkFlags(checks ReplicaChecks) (config.Options, []scaleup.Expander, error) {
	o, err := checks.Flags(m.args)
	if err != nil {
		return o, nil, err
	}
	expanders, err := scaleup.ParseExpanders(o.ScaleUp.Expanders)
	if err != nil {
		return o, nil, fmt.Errorf("--expander: %w", err)
	}
	if !m.knowsAllFlags() {
		return o, expanders, nil
	}
	if slices.Contains(expanders, scaleup.GRPC) {
		err = o.ScaleUp.GRPC.Validate()
	}
	return o, expanders, cmp.Or(err, checks.Provider(m.args))
}

func readPriorities(configMap *corev1.ConfigMap) (scaleup.Priorities, error) {
	text, err := observe.Entry(configMap, scaleup.PrioritiesKey)
	if err != nil {
		return scaleup.Priorities{}, err
	}
	return scaleup.ParsePriorities(text)
}
