package flags

import (
	"time"

	"github.com/spf13/pflag"
)

// MCM has the flags that Gardener's fork of Cluster Autoscaler adds.
type MCM struct {
	Control, Target Rate
}

// Rate limits the requests to one API server.
type Rate struct {
	QPS   float32
	Burst int
}

func (m *MCM) define(set *pflag.FlagSet) {
	set.Float32Var(&m.Control.QPS, "control-apiserver-qps", 500, "For mcm: requests a second to the cluster of the machine objects.")
	set.IntVar(&m.Control.Burst, "control-apiserver-burst", 500, "For mcm: requests in one burst to the cluster of the machine objects.")
	set.Float32Var(&m.Target.QPS, "target-apiserver-qps", 500, "For mcm: the provider's own requests a second to the cluster of the nodes.")
	set.IntVar(&m.Target.Burst, "target-apiserver-burst", 500, "For mcm: the provider's own requests in one burst to the cluster of the nodes.")
	set.Duration("min-resync-period", time.Hour, ignored("Watches keep the caches of machine objects current."))
}
