package problems

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestOneKindOfProblemCannotBuryTheOthers(t *testing.T) {
	var l list
	for range 500 {
		l.add(GroupSettingIgnored, "one\ntwo")
	}
	l.add(FlagIgnored, strings.Repeat("x", 1<<20))
	kept := Bounded(l)
	expect.Equal(t, "problems", len(kept), maxOfReason+1)
	expect.Equal(t, "the last of many", kept[maxOfReason-1].Message, "one; two (and 490 more of this kind)")
	expect.Equal(t, "the length of a long one", len(kept[maxOfReason].Message), maxMessage)
}
