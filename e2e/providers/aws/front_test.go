//go:build e2e

package aws

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/aws"
)

// oneAtATime guards moto, whose model has no locks, and all fronts.
var oneAtATime sync.Mutex

// front is a proxy that adds what moto lacks: lost replies, stock-outs, and the denial
// of every action that is not in the least policy.
type front struct {
	// allowAll lifts the policy.
	allowAll bool
	// used has the actions that it has allowed.
	used sets.Set[string]

	loseNextReply, outOfStock bool
	// unmet is a desired capacity that was kept from moto, since failedAt.
	unmet    int
	failedAt time.Time
}

func newFront() *front { return &front{used: sets.New[string]()} }

// open returns a provider that reaches moto through this front, and not the one of the environment.
func (f *front) open(t *testing.T, options aws.Options) provider.Provider {
	t.Helper()
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	var overrides []byte
	for _, service := range []string{"autoscaling", "ec2", "eks", "pricing"} {
		overrides = fmt.Appendf(overrides, "[ServiceOverride %[1]q]\nService = %[1]s\nRegion = %[2]s\nURL = %[3]s\n", service, region, server.URL)
	}
	options.CloudConfig = filepath.Join(t.TempDir(), "cloud.conf")
	expect.NoError(t, os.WriteFile(options.CloudConfig, overrides, 0o600))
	cloud, err := aws.New(t.Context(), options)
	expect.NoError(t, err)
	return cloud
}

func (f *front) set(fault *bool) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	*fault = true
}

var desiredCapacity = regexp.MustCompile(`<DesiredCapacity>\d+<`)

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	form, _ := url.ParseQuery(string(body))
	action := form.Get("Action")
	answer := func(result string) {
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, result)
	}
	oneAtATime.Lock()
	defer oneAtATime.Unlock()

	if !f.allowAll && !leastPolicy.Has(action) {
		http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
		return
	}
	f.used.Insert(action)
	switch size, _ := strconv.Atoi(form.Get("DesiredCapacity")); {
	case action == "DescribeScalingActivities" && f.unmet > 0:
		answer(`<Activities><member><ActivityId>1</ActivityId><StatusCode>Failed</StatusCode><StartTime>` + f.failedAt.UTC().Format(time.RFC3339Nano) +
			`</StartTime><StatusMessage>InsufficientInstanceCapacity</StatusMessage></member></Activities>`)
	case action == "SetDesiredCapacity" && f.outOfStock && size > f.unmet:
		f.unmet, f.failedAt = size, time.Now()
		answer("")
	default:
		f.forward(w, r, action == "SetDesiredCapacity" || action == "TerminateInstanceInAutoScalingGroup")
	}
}

func (f *front) forward(w http.ResponseWriter, r *http.Request, write bool) {
	reply := httptest.NewRecorder()
	httputil.NewSingleHostReverseProxy(moto).ServeHTTP(reply, r)
	if write {
		if f.unmet = 0; f.loseNextReply {
			f.loseNextReply = false
			panic(http.ErrAbortHandler)
		}
	}
	body := reply.Body.Bytes()
	if f.unmet > 0 {
		body = desiredCapacity.ReplaceAll(body, fmt.Appendf(nil, "<DesiredCapacity>%d<", f.unmet))
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}
