package aws

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func cloudConfig(t *testing.T, text string) Options {
	options := anyGroups
	options.CloudConfig = filepath.Join(t.TempDir(), "cloud.conf")
	expect.NoError(t, os.WriteFile(options.CloudConfig, []byte(text), 0o600))
	return options
}

func TestServiceOverrides(t *testing.T) {
	usual, _ := newStub(0)
	usual.listen(t)
	private, g := newStub(0)
	g.xml = fromTemplate
	server := httptest.NewServer(private)
	defer server.Close()
	text := `; Shared with the cloud controller manager.
[Global]
KubernetesClusterID = mine
[ServiceOverride "1"]
  Service = autoscaling
  Region = eu-west-1
  URL = ` + server.URL + `
  SigningRegion = signed-here
  SigningName = signed-as
  SigningMethod = v4
[ServiceOverride "another region"]
  Service = ec2
  Region = us-east-1
  URL = ` + server.URL + `
  SigningRegion = us-east-1`
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ToLower(text)} {
		p, err := New(t.Context(), cloudConfig(t, text))
		expect.NoError(t, err)
		_, err = p.Describe(t.Context(), "g")
		expect.NoError(t, err)
	}
	for _, test := range []struct {
		server        *stub
		action, scope string
	}{
		{private, describeGroups, "/signed-here/signed-as/"},
		{usual, templateVersions, "/eu-west-1/ec2/"},
	} {
		calls := test.server.calls("")
		expect.Equal(t, "calls", len(calls), 3)
		for _, call := range calls {
			if signature := call.header.Get("Authorization"); call.action != test.action || !strings.Contains(signature, test.scope) {
				t.Errorf("got %s signed %s, want %s signed for %s", call.action, signature, test.action, test.scope)
			}
		}
	}
}

func TestBadCloudConfigs(t *testing.T) {
	const good = "Service = ec2\nRegion = r\nURL = http://127.0.0.1:1\n"
	for text, want := range map[string]string{
		"[ServiceOverride \"a\"]\nService = ec2\n":                              `ServiceOverride "a": both Service and Region are required`,
		"[ServiceOverride \"a\"]\nService = ec2\nRegion = r\nURL = ec2.example": "not of the form https://host",
		"[ServiceOverride \"a\"]\n" + good + "[ServiceOverride \"b\"]\n" + good: "ec2 in r has an override already",
		"[ServiceOverride \"a\"]\n" + good + "SignRegion = r":                   "SignRegion",
		"[ServiceOverrides \"a\"]\n" + good:                                     "ServiceOverrides",
		"region: eu-west-1":                                                     "1:1: expected section header",
		strings.Repeat(";\n", maxConfigSize):                                    "larger than 1 MiB",
	} {
		_, err := New(t.Context(), cloudConfig(t, text))
		mentions(t, err, "--cloud-config: ", "cloud.conf", want)
	}
	_, err := New(t.Context(), cloudConfig(t, ""))
	expect.NoError(t, err)
}
