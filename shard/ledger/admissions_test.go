package ledger

import (
	"fmt"
	"maps"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestAnAdmissionVoidsThePlansOfItsComponent(t *testing.T) {
	admitIn := func(component ...string) func(*Drains) {
		return func(d *Drains) {
			before := d.Admitted
			d.Admit(Drain{})
			d.CountInComponent(before, component)
		}
	}
	var many []string
	for i := range maxCountedGroups {
		many = append(many, fmt.Sprint(i))
	}
	for name, test := range map[string]struct {
		change func(*Drains)
		// want is for the components of a and b, of c, and of the whole cluster.
		want []bool
	}{
		"nothing is admitted":     {func(d *Drains) { d.CountInComponent(d.Admitted, []string{"a"}) }, []bool{false, false, false}},
		"in another component":    {admitIn("d"), []bool{false, false, true}},
		"in one that overlaps":    {admitIn("b", "d"), []bool{true, false, true}},
		"in the whole cluster":    {admitIn(), []bool{true, true, true}},
		"in too many groups":      {admitIn(many...), []bool{true, true, true}},
		"without a component":     {func(d *Drains) { d.Admit(Drain{}) }, []bool{true, true, true}},
		"the counters are absent": {func(d *Drains) { d.Components = ComponentCounters{} }, []bool{true, true, false}},
	} {
		var seen Drains
		admitIn("a", "b")(&seen)
		latest := seen
		latest.Components.Groups = maps.Clone(seen.Components.Groups)
		test.change(&latest)
		var got []bool
		for _, component := range [][]string{{"a", "b"}, {"c"}, nil} {
			got = append(got, latest.AdmittedSince(&seen, component))
		}
		expect.Equal(t, name, got, test.want)
	}
}
