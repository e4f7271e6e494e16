package report

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// The reasons come from the source, so that a new one cannot be forgotten.
func TestEveryReasonForARemovalStartsAtZero(t *testing.T) {
	_, constants, _ := strings.Cut(string(expect.Must(os.ReadFile("../../../shard/ledger/drains.go"))), "// The reasons for a removal.")
	var want []string
	for _, match := range regexp.MustCompile(`Reason = ("\w+")`).FindAllStringSubmatch(constants, -1) {
		want = append(want, match[1]+`,shard="blue"} 0`)
	}
	slices.Sort(want)
	r := newRig(t)
	defer r.Hold("blue")()
	r.wantSeries("shardscaler_shard_removed_nodes_total{reason=", want...)
}
