package lease

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// label is on all our Leases, so that one watch sees them in one order.
	label = "shardscaler.dev/lease"

	coordinatorLease = "shardscaler-coordinator"
	memberPrefix     = "shardscaler-member-"
	shardPrefix      = "shardscaler-shard-"
)

// memberLease falls back on a hash because a host's name, unlike a pod's, need
// not be a valid name for an object.
func memberLease(replica string) string {
	if name := memberPrefix + replica; len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	return fmt.Sprintf("%s%016x", memberPrefix, xxhash.Sum64String(replica))
}

// newIdentity tells this process from any other that has the same name.
func newIdentity(replica string) string { return replica + "_" + rand.Text()[:10] }

func replicaOf(identity string) string {
	if i := strings.LastIndexByte(identity, '_'); i >= 0 {
		return identity[:i]
	}
	return identity
}
