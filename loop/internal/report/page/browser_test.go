//go:build browser

package page

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// site serves one version of the page to each request, and the last from then on. Nil stands for an outage.
func site(t *testing.T, versions ...*Content) string {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("the page asked for %s", r.URL)
		}
		if content := versions[min(int(requests.Add(1)), len(versions))-1]; content == nil {
			http.Error(w, "no endpoints", http.StatusServiceUnavailable)
		} else {
			Handler(func() Content { return *content }).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// browse returns the document as it stands after seven seconds of the browser's virtual time.
// With SCREENSHOTS=folder it also leaves a picture there.
func browse(t *testing.T, url string) string {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=" + t.TempDir(), "--window-size=1280,900",
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--virtual-time-budget=7000", "--dump-dom", "--enable-logging=stderr",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root otherwise.
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		args = append(args, "--screenshot="+filepath.Join(folder, t.Name()+".png"))
	}
	var log strings.Builder
	chromium := exec.CommandContext(t.Context(), "chromium", append(args, url)...)
	chromium.Stderr = &log
	document, err := chromium.Output()
	if err != nil {
		t.Fatalf("this test needs chromium on PATH: %v\n%s", err, &log)
	}
	for line := range strings.Lines(log.String()) {
		if strings.Contains(line, ":CONSOLE") {
			t.Errorf("the page complains: %s", line)
		}
	}
	return string(document)
}

const noticeHidden = `role="alert" hidden="">`

func TestThePageUpdatesItselfAfterAnOutage(t *testing.T) {
	later := fleet()
	later.Problems, later.Groups[7].Notes = []string{"no coordinator is elected"}, []string{"may not shrink: a rollout"}
	wantInOrder(t, browse(t, site(t, new(fleet()), nil, &later)), noticeHidden, "no coordinator is elected", ">group-007<", "a rollout", ">group-150<")
}

func TestThePageSaysWhenItIsOutOfDate(t *testing.T) {
	wantInOrder(t, browse(t, site(t, new(fleet()), nil)), `role="alert">This replica does not answer`, ">group-199<")
}

func TestTheFilterOutlastsAnUpdate(t *testing.T) {
	later := fleet()
	later.Groups[0].ID = "group-19-new"
	document := browse(t, site(t, new(fleet()), &later)+"/#filter=Group-19+both")
	if hidden := strings.Count(document, `both" hidden="">`); hidden != 189 {
		t.Errorf("%d rows are hidden, want all but group-190 to group-199 and the new one", hidden)
	}
}

func TestNoNameRuns(t *testing.T) {
	document := browse(t, site(t, new(hostileContent())))
	wantInOrder(t, document, "<title>shardscaler</title>", noticeHidden, "&lt;img src=/x")
}

func TestPricesThatComeLaterGetTheirColumn(t *testing.T) {
	wantInOrder(t, browse(t, site(t, new(fleet()), new(priced()))), ">386.10<", "n1 and 1 more", ">Bill</th>", ">3.90 (relative)")
}
