package kubelet

import (
	"fmt"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

type variables map[string]string

var reference = regexp.MustCompile(`\$\(\w+\)`)

// expand replaces each $(NAME) that it knows.
func (v variables) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if value, known := v[match[2:len(match)-1]]; known {
			return value
		}
		return match
	})
}

func environment(pod *corev1.Pod) (variables, error) {
	spec, env := pod.Spec.Containers[0], variables{}
	for _, variable := range spec.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = env.expand(variable.Value)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.name":
			env[variable.Name] = pod.Name
		case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
			divisor := max(from.ResourceFieldRef.Divisor.Value(), 1)
			env[variable.Name] = strconv.FormatInt((spec.Resources.Limits.Memory().Value()+divisor-1)/divisor, 10)
		default:
			return nil, fmt.Errorf("variable %s has a source that is not supported", variable.Name)
		}
	}
	return env, nil
}
