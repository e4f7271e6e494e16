package flags

import "github.com/spf13/pflag"

// ClusterAPI has the flags of the clusterapi provider.
type ClusterAPI struct {
	CloudConfigAuthoritative bool
}

func (c *ClusterAPI) define(set *pflag.FlagSet) {
	set.BoolVar(&c.CloudConfigAuthoritative, "clusterapi-cloud-config-authoritative", false,
		"Without --cloud-config, take the pod's own cluster for the management cluster, not that of --kubeconfig.")
}
