package kubelet

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/e2e/internal/process"
)

var prober = http.Client{Timeout: 5 * time.Second}

// container is a pod's process.
type container struct {
	process *process.Process
	// addresses says where each port that the program was told to listen on has moved.
	addresses map[string]string
	signalled bool
}

func (k *kubelet) start(ctx context.Context, dir string, pod *corev1.Pod) (*container, error) {
	spec := pod.Spec.Containers[0]
	if len(pod.Spec.Containers)+len(pod.Spec.InitContainers) > 1 || len(spec.Command)+len(spec.EnvFrom) > 0 {
		return nil, errors.New("only one container is supported, without command or envFrom")
	}
	paths, err := k.mount(ctx, dir, pod)
	if err != nil {
		return nil, err
	}
	env, err := environment(pod)
	if err != nil {
		return nil, err
	}

	c, command := &container{addresses: map[string]string{}}, exec.Command(k.program)
	command.Env = []string{} // Nil would pass on the test's own.
	for name, value := range env {
		command.Env = append(command.Env, name+"="+paths.Replace(value))
	}
	if !slices.ContainsFunc(spec.Args, func(arg string) bool { return strings.HasPrefix(arg, "--kubeconfig=") }) {
		command.Args = append(command.Args, "--kubeconfig="+paths.Replace(Kubeconfig))
	}
	for _, arg := range spec.Args {
		arg = paths.Replace(env.expand(arg))
		if port, listens := strings.CutPrefix(arg, "--address=:"); listens {
			if c.addresses[port], err = process.FreeAddress(); err != nil {
				return nil, err
			}
			arg = "--address=" + c.addresses[port]
		}
		command.Args = append(command.Args, arg)
	}
	c.process, err = process.Start(command, filepath.Join(dir, "log"))
	return c, err
}

// passes runs an HTTP probe once. One aimed at a port that the program was not given fails.
func (c *container) passes(ctx context.Context, spec corev1.Container, probe *corev1.Probe) bool {
	if probe == nil || probe.HTTPGet == nil {
		return false
	}
	port := probe.HTTPGet.Port.String()
	for _, declared := range spec.Ports {
		if probe.HTTPGet.Port == intstr.FromString(declared.Name) {
			port = strconv.Itoa(int(declared.ContainerPort))
		}
	}
	address, listens := c.addresses[port]
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+probe.HTTPGet.Path, nil)
	if !listens || err != nil {
		return false
	}
	response, err := prober.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
