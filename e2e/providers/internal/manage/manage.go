//go:build e2e

// Package manage sets up the cluster that holds a provider's machine objects: their CRDs, the
// real controllers, and a user with few rights. The controllers are a Go module of their own,
// in the folder "controllers" beside the test, whose go.mod lists it as a tool.
package manage

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
)

// Site is the namespace where a test keeps its machine objects.
type Site struct {
	*testing.T
	Cluster   *harness.Cluster
	Namespace string
	Objects   dynamic.Interface
}

// In returns a namespace that exists already.
func In(t *testing.T, cluster *harness.Cluster, name string) *Site {
	return &Site{T: t, Cluster: cluster, Namespace: name, Objects: dynamic.NewForConfigOrDie(cluster.Config)}
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// ReadFile returns a file's text.
func (s *Site) ReadFile(path ...string) string {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	s.Must(err)
	return string(content)
}

// Create puts an object, written in YAML, in the namespace.
func (s *Site) Create(manifest string) {
	s.Helper()
	s.Must(s.create(s.Namespace, manifest))
}

func (s *Site) create(namespace, manifest string) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		return err
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	_, err := s.Objects.Resource(resource).Namespace(namespace).Create(s.Context(), object, metav1.CreateOptions{})
	return err
}

// Install creates CRDs, unless an earlier test has, and waits until they can be discovered.
func (s *Site) Install(manifests ...string) {
	s.Helper()
	for _, manifest := range manifests {
		if err := s.create("", manifest); !apierrors.IsAlreadyExists(err) {
			s.Must(err)
		}
	}
	for _, manifest := range manifests {
		var crd struct {
			Spec struct {
				Group    string
				Names    struct{ Plural string }
				Versions []struct{ Name string }
			}
		}
		s.Must(yaml.Unmarshal([]byte(manifest), &crd))
		poll.Eventually(s, crd.Spec.Names.Plural+" to be served", func() error {
			served, err := s.Cluster.Client.Discovery().ServerResourcesForGroupVersion(crd.Spec.Group + "/" + crd.Spec.Versions[0].Name)
			if err != nil {
				return err
			}
			for _, resource := range served.APIResources {
				if resource.Name == crd.Spec.Names.Plural {
					return nil
				}
			}
			return fmt.Errorf("%d other resources", len(served.APIResources))
		})
	}
}

// Grant creates the Role "shardscaler" from a file, and returns a kubeconfig with no rights but those.
func (s *Site) Grant(roleFile string) (kubeconfig string) {
	s.Helper()
	s.Create(s.ReadFile(roleFile))
	s.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: shardscaler},
  roleRef: {kind: Role, name: shardscaler}, subjects: [{kind: User, name: shardscaler}]}`)

	config, err := clientcmd.LoadFromFile(s.Cluster.Kubeconfig)
	s.Must(err)
	for _, credentials := range config.AuthInfos {
		credentials.Impersonate = "shardscaler"
	}
	kubeconfig = filepath.Join(s.TempDir(), "kubeconfig")
	s.Must(clientcmd.WriteToFile(*config, kubeconfig))
	return kubeconfig
}

// Source returns the folder of a module that the controllers depend on.
func (s *Site) Source(module string) string {
	s.Helper()
	s.goSays("mod", "download", module)
	return s.goSays("list", "-m", "-f", "{{.Dir}}", module)
}

// StartControllers runs them until the test ends. Their binary is left to Go's build cache, which keeps those of tools.
func (s *Site) StartControllers(args ...string) {
	s.Helper()
	command := exec.Command(s.goSays("tool", "-n", "controllers"), args...)
	controllers, err := process.Start(command, filepath.Join(s.TempDir(), "controllers.log"))
	s.Must(err)
	s.Cleanup(func() {
		if state := controllers.State(); state != nil {
			s.Errorf("the controllers ended by themselves: %v", state)
		}
		if controllers.Kill(); s.Failed() {
			s.Log(controllers.LogTail())
		}
	})
}

func (s *Site) goSays(args ...string) string {
	s.Helper()
	var problems strings.Builder
	command := exec.Command("go", args...)
	command.Dir, command.Stderr = "controllers", &problems
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s", command, err, &problems)
	}
	return strings.TrimSpace(string(output))
}
