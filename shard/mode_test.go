package shard

import "testing"

func TestModeWithin(t *testing.T) {
	for _, test := range []struct {
		group, shard, want Mode
		grows, shrinks     bool
	}{
		{"", "", Both, true, true},
		{"", DownOnly, DownOnly, false, true},
		{UpOnly, Evacuate, UpOnly, true, false},
		{Evacuate, "", Evacuate, false, true},
		{Both, Paused, Paused, false, false},
	} {
		if got := test.group.Within(test.shard); got != test.want || got.Grows() != test.grows || got.Shrinks() != test.shrinks {
			t.Errorf("%+v: got %q, grows %v, shrinks %v", test, got, got.Grows(), got.Shrinks())
		}
	}
}
