package config

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func parseWindows(t *testing.T, windows string) Windows {
	t.Helper()
	return mustParse(t, budget("nodes: 0, windows: ["+windows+"]")).Budgets[0].Windows
}

func TestWeekdaysAsPeopleTypeThem(t *testing.T) {
	for typed, clean := range map[string]string{
		"7": "0", "6,7": "0,6", "5-7": "0,5,6", "1-7": "0-6", "0-7": "0-6", "7-2": "0-2", "1-7/2": "0,1,3,5", "2-7/2": "2,4,6",
		"MON-FRI": "1-5", "Sat-Sun": "0,6", "fri-mon": "0,1,5,6", "Monday,tues,thurs": "1,2,4", "sun-sun": "0", "*/2": "0,2,4,6",
	} {
		got, want := parseWindows(t, "{cron: '0 8 * * "+typed+"', duration: 1h}"), parseWindows(t, "{cron: '0 8 * * "+clean+"', duration: 1h}")
		if got[0].starts.Dow != want[0].starts.Dow {
			t.Errorf("%s gives the days %07b, want %07b", typed, got[0].starts.Dow, want[0].starts.Dow)
		}
	}
}

// In 2027, Berlin's clocks skip 02:00 to 03:00 on 28 March, at 01:00 UTC, and repeat that hour on 31 October, from 01:00 UTC.
func TestWindowsOpenAndClose(t *testing.T) {
	const layout, berlin = "2006-01-02 15:04", ", timeZone: Europe/Berlin}"
	for name, c := range map[string]struct {
		windows, from string
		// want is when the rule starts and stops applying, in UTC.
		want []string
	}{
		"office hours as summer begins": {
			`{cron: "0 8 * * 1-5", duration: 10h` + berlin, "2027-03-26 00:00",
			[]string{"2027-03-26 07:00", "2027-03-26 17:00", "2027-03-29 06:00", "2027-03-29 16:00"},
		},
		"office hours as summer ends": {
			`{cron: "0 8 * * 1-5", duration: 10h` + berlin, "2027-10-29 00:00",
			[]string{"2027-10-29 06:00", "2027-10-29 16:00", "2027-11-01 07:00", "2027-11-01 17:00"},
		},
		"a start in the skipped hour comes at the jump": {
			`{cron: "30 2 * * 7", duration: 1h` + berlin, "2027-03-27 00:00", []string{"2027-03-28 01:00", "2027-03-28 02:00", "2027-04-04 00:30"},
		},
		"a start in the repeated hour comes once": {
			`{cron: "30 2 * * 7", duration: 10m` + berlin, "2027-10-30 00:00", []string{"2027-10-31 00:30", "2027-10-31 00:40", "2027-11-07 01:30"},
		},
		"a duration is elapsed time": {
			`{cron: "0 22 * * sat", duration: 8h` + berlin, "2027-10-30 00:00", []string{"2027-10-30 20:00", "2027-10-31 04:00"},
		},
		"every minute of a Sunday of 25 hours": {
			`{cron: "* * * * sun", duration: 1m` + berlin, "2027-10-30 00:00", []string{"2027-10-30 22:00", "2027-10-31 23:00"},
		},
		"every hour of a Sunday of 23 hours": {
			`{cron: "0 * * * sun", duration: 1h` + berlin, "2027-03-27 00:00", []string{"2027-03-27 23:00", "2027-03-28 22:00"},
		},
		"windows that touch": {
			`{cron: "0 8 * * *", duration: 2h}, {cron: "0 10 * * *", duration: 1h}`, "2027-01-01 00:00", []string{"2027-01-01 08:00", "2027-01-01 11:00"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			windows := parseWindows(t, c.windows)
			now, _ := time.Parse(layout, c.from)
			var got []string
			for i := range c.want {
				now = windows.NextChange(now)
				got = append(got, now.Format(layout))
				if opens := i%2 == 0; windows.Apply(now) != opens || windows.Apply(now.Add(-time.Second)) == opens {
					t.Errorf("Apply does not change to %t at %v", opens, now)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWindowsThatAlwaysOverlapNeverChange(t *testing.T) {
	if next := parseWindows(t, `{cron: "* * * * *", duration: 1h}`).NextChange(time.Unix(0, 0)); !next.IsZero() {
		t.Error(next)
	}
}
