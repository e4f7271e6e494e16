package shard

import (
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
	"k8s.io/apimachinery/pkg/util/validation"
)

// hashedPrefix has a dot, which no pin may have.
const hashedPrefix = "hash."

// Rank is a group's place in hash order, the same on every replica.
func Rank(groupID string) uint64 { return xxhash.Sum64String(groupID) }

// ValidateName checks a pin, which becomes part of a Lease's name.
func ValidateName(pin string) error {
	if len(validation.IsDNS1123Label(pin)) > 0 {
		return fmt.Errorf("invalid shard name %q: use up to 63 lower-case letters, digits and dashes, with no dash at either end", pin)
	}
	return nil
}

func hashedShard(groupID string, shards int) string {
	return fmt.Sprintf("%s%02d", hashedPrefix, Rank(groupID)%uint64(max(shards, 1)))
}

func isHashed(shard string) bool { return strings.HasPrefix(shard, hashedPrefix) }
