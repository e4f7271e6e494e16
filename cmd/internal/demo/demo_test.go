package demo

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestMain(m *testing.M) {
	// The second handler would sleep for decades of a bubble's time.
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	klog.SetLoggerWithOptions(klog.Logger{}, klog.ContextualLogger(true))
	os.Exit(m.Run())
}

// inBubble runs a test in simulated time. client-go sends a replica's queued
// events even after it has stopped, and a bubble must outlast its goroutines.
func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute)
		test(t)
	})
}

func TestStory(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var out strings.Builder
		page, ended := &statusProxy{url: "http://page"}, make(chan error)
		ctx, interrupt := context.WithCancel(t.Context())
		go func() { ended <- runDemo(ctx, cloudConfig(), &out, page, true) }()
		time.Sleep(75 * time.Second)
		shown := httptest.NewRecorder()
		page.ServeHTTP(shown, httptest.NewRequest(http.MethodGet, "/", nil))
		interrupt()
		if err := <-ended; err != nil {
			t.Fatalf("%v, after 75 simulated seconds and:\n%s", err, &out)
		}
		for _, want := range []string{">web-green<", "<dd>3.80</dd>", "to replace dearer nodes", "in favour of cheaper nodes"} {
			if !strings.Contains(shown.Body.String(), want) {
				t.Errorf("the status page lacks %q:\n%s", want, shown.Body)
			}
		}
		for line := range strings.Lines(out.String()) {
			if len(line) > screenWidth {
				t.Errorf("too wide for the screen: %q", line)
			}
		}
		for _, want := range []string{
			`simulated cluster\nStatus page: http://page`,
			`stays at http://page until Ctrl-C`,
			`Burst +120 pods running in .*; 24 nodes needed, 24 bought`,
			`Scale-down +24 nodes down to 5 `,
			// A polite stop would have moved them long before the Lease ran out.
			`Crash +\d shards? moved in [3-8]\.\ds`,
			`Headroom +2 spare nodes in .*; then 8 pods running in 0\.\ds`,
			`Blue/green +24 pods moved to 6 green nodes`,
			`(?s)web-green: \d nodes? ready.*web-blue: \S+ drains`,
			`Lower bill +2 nodes replaced by 4 in .*; from 4\.68 to 3\.80 an hour`,
			`(?s)batch-spot: \d nodes? ready.*batch: \S+ drains`,
			`43 nodes bought, 27 removed; 52 of 52 pods running, 0 harmed`,
		} {
			if !regexp.MustCompile(want).MatchString(out.String()) {
				t.Errorf("nothing matches %q in:\n%s", want, &out)
			}
		}
		if strings.Contains(out.String(), "\x1b") {
			t.Error("plain lines have a control sequence")
		}
	})
}

func TestStoryFails(t *testing.T) {
	for name, test := range map[string]struct {
		group string
		fault func(*sim.GroupConfig)
		want  string
	}{
		"pods that cannot be placed": {
			training.name, func(g *sim.GroupConfig) { g.Faults.Stockout = true },
			`^the demo failed: act 1 \(Burst\): after 20\.\ds, 112 of 120 pods are running, 8 pending and 0 terminating$`,
		},
		"more nodes than the need": {
			batch.name, func(g *sim.GroupConfig) { g.CPU = "8" },
			`^the demo failed: act 1 \(Burst\): after 20\.\ds, group batch has 16 nodes and needs 8$`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T) {
				cloud := cloudConfig()
				for i := range cloud.Groups {
					if cloud.Groups[i].Name == test.group {
						test.fault(&cloud.Groups[i])
					}
				}
				var out strings.Builder
				if err := runDemo(t.Context(), cloud, &out, &statusProxy{}, false); err == nil || !regexp.MustCompile(test.want).MatchString(err.Error()) {
					t.Errorf("got %v, want %s", err, test.want)
				}
				if strings.Contains(out.String(), "Measured") {
					t.Errorf("a failed demo has a summary:\n%s", &out)
				}
			})
		})
	}
}

func TestInterrupt(t *testing.T) {
	for _, after := range []time.Duration{0, 3 * time.Second} {
		inBubble(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			start := time.Now()
			if err := runDemo(ctx, cloudConfig(), new(strings.Builder), &statusProxy{}, false); err == nil || err.Error() != "the demo was interrupted" {
				t.Errorf("interrupted after %s: got %v", after, err)
			}
			if late := time.Since(start) - after; late > 2*time.Second {
				t.Errorf("interrupted after %s: it went on for %s of simulated time", after, late)
			}
		})
	}
}

func TestArguments(t *testing.T) {
	for _, test := range []struct {
		args     []string
		out, err string
	}{
		{args: []string{"--help"}, out: "Usage: shardscaler demo"},
		{args: []string{"-h"}, out: "--log FILE"},
		{args: []string{"now"}, err: `demo takes no arguments, but got "now"`},
		{args: []string{"--fast"}, err: "unknown flag: --fast"},
		{args: []string{"--address", "127.0.0.1"}, err: "--address: "},
		{args: []string{"--log"}, err: "needs an argument"},
		{args: []string{"--log", filepath.Join(t.TempDir(), "missing", "log")}, err: "--log: open "},
	} {
		var out strings.Builder
		err := Run(t.Context(), test.args, &out)
		if (err != nil) != (test.err != "") || err != nil && !strings.Contains(err.Error(), test.err) {
			t.Errorf("%q: got error %v, want %q", test.args, err, test.err)
		}
		if (out.Len() > 0) != (test.out != "") || !strings.Contains(out.String(), test.out) {
			t.Errorf("%q: got output %q, want %q", test.args, &out, test.out)
		}
	}
}
