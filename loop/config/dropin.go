package config

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Guard says where a Cluster Autoscaler would hold its Lease. While one does, a replica stands by.
type Guard struct {
	// Lease is its name. Empty turns the guard off.
	Lease string `json:"Lease"`
	// Namespace is a second place to look, besides Options.Namespace.
	Namespace string `json:"Namespace"`
}

// Status says what becomes of Cluster Autoscaler's status ConfigMap.
type Status struct {
	Write bool `json:"Write"`
	// ConfigMap is its name, which events about groups refer to even if it is not written.
	ConfigMap string `json:"ConfigMap"`
}

// Events says what becomes of Kubernetes events.
type Events struct {
	// Record is false for a replica that must write none.
	Record bool `json:"Record"`
}

func (o *Options) validateNames() error {
	switch {
	case o.Guard.Lease != "" && len(validation.IsDNS1123Subdomain(o.Guard.Lease)) > 0:
		return fmt.Errorf("--leader-elect-resource-name (%q) is not a valid name for a Lease", o.Guard.Lease)
	case o.Guard.Namespace != "" && len(validation.IsDNS1123Label(o.Guard.Namespace)) > 0:
		return fmt.Errorf("--leader-elect-resource-namespace (%q) is not a valid name for a namespace", o.Guard.Namespace)
	case len(validation.IsDNS1123Subdomain(o.Status.ConfigMap)) > 0:
		return fmt.Errorf("--status-config-map-name (%q) is not a valid name for a ConfigMap", o.Status.ConfigMap)
	}
	return nil
}
