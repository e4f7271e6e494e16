package simulator

import (
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint is a short name for the shape, the same in every process of one version.
func (s *Shape) Fingerprint() string { return strconv.FormatUint(xxhash.Sum64String(s.id), 36) }
