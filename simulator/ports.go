package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const anyAddress = "0.0.0.0"

type hostPort struct {
	address  string
	protocol corev1.Protocol
	number   int32
}

// hostPorts lists the ports held for as long as the pod runs, so not those of plain init containers.
func hostPorts(spec *corev1.PodSpec) []hostPort {
	var ports []hostPort
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if p.HostPort > 0 {
				ports = append(ports, hostPort{cmp.Or(p.HostIP, anyAddress), cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort})
			}
		}
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

func clash(wanted, taken []hostPort) bool {
	for _, a := range wanted {
		for _, b := range taken {
			if a.number == b.number && a.protocol == b.protocol &&
				(a.address == b.address || a.address == anyAddress || b.address == anyAddress) {
				return true
			}
		}
	}
	return false
}

func (k key) ports(ports []hostPort) key {
	k = k.number(int64(len(ports)))
	for _, p := range ports {
		k = k.text(p.address).text(string(p.protocol)).number(int64(p.number))
	}
	return k
}

func (s *site) takenPorts() []hostPort {
	if s.portsKnown {
		return s.ports
	}
	s.ports, s.portsKnown = s.ports[:0], true
	for _, pod := range s.bound {
		s.ports = append(s.ports, pod.Shape.ports...)
	}
	for _, m := range s.moves {
		for _, port := range m.kind.shape.ports {
			if m.delta > 0 {
				s.ports = append(s.ports, port)
			} else if i := slices.Index(s.ports, port); i >= 0 {
				s.ports = slices.Delete(s.ports, i, i+1)
			}
		}
	}
	return s.ports
}
