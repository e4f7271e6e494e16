package aws

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/config"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const region, zone, otherZone = "eu-west-1", "eu-west-1a", "eu-west-1z"

// TestMain keeps the SDK away from any real account, and from the metadata service.
func TestMain(m *testing.M) {
	// The second handler would sleep for decades of a bubble's time.
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	klog.SetLogger(klog.Logger{})
	deadEnd := httptest.NewServer(http.NotFoundHandler())
	defer deadEnd.Close()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": deadEnd.URL, "AWS_REGION": region, "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_MAX_ATTEMPTS": "4",
		// Even a call that missed the endpoint would stay on loopback.
		"HTTPS_PROXY": deadEnd.URL, "NO_PROXY": "localhost",
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

var anyGroups = Options{AutoDiscovery: []string{"asg:tag=enabled"}}

// newStub has the group "g", of that many running instances: i-0, i-1 and so on.
func newStub(size int) (*stub, *asg) {
	g := newASG("i", size)
	return &stub{groups: map[string]*asg{"g": g}, replies: map[string]string{}, faults: map[string]http.HandlerFunc{}}, g
}

func newASG(prefix string, size int) *asg {
	g := &asg{max: 10, desired: size, tags: map[string]string{"enabled": ""}, instances: map[string]string{}, xml: mixed(element("InstanceType", "m5.xlarge"))}
	for i := range size {
		g.instances[fmt.Sprint(prefix, "-", i)] = "InService"
	}
	return g
}

func mixed(overrides ...string) string {
	var list string
	for _, override := range overrides {
		list += element("member", override)
	}
	return element("MixedInstancesPolicy", element("LaunchTemplate", element("LaunchTemplateSpecification", element("LaunchTemplateName", "base")), element("Overrides", list)))
}

// noRoute is a status that Do turns into a failure to connect.
const noRoute = 599

// Do serves a request without a socket, so that tests can run on a fake clock.
func (s *stub) Do(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, r)
	if reply.Code == noRoute {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	return reply.Result(), r.Context().Err()
}

// replica is a provider in a process of its own.
func (s *stub) replica(t *testing.T, options Options) provider.Provider {
	t.Helper()
	p, err := open(t.Context(), options, config.WithHTTPClient(s))
	expect.NoError(t, err)
	return p
}

// listen serves the stub on loopback, and makes that the SDK's endpoint.
func (s *stub) listen(t *testing.T) {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
}

// inFakeTime runs a subtest in a bubble.
func inFakeTime(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func read(t *testing.T, p provider.Provider) provider.GroupState {
	t.Helper()
	reading, err := p.Read(t.Context(), "g")
	expect.NoError(t, err)
	return reading
}

func id(instance string) string { return "aws:///" + zone + "/" + instance }

func removal(from int, ids ...string) provider.Change {
	change := provider.Change{From: from, To: from - len(ids)}
	for _, id := range ids {
		change.Delete = append(change.Delete, provider.InstanceToDelete{ID: id})
	}
	return change
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
