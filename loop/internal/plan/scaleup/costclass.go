package scaleup

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// costClass is some pods as package cost sees them. Its Fits are positions among the planner's groups.
type costClass struct {
	cost.PodClass
	pods []*simulator.Pod
}

// newNode is a node that is not registered, by its position in the world.
type newNode struct {
	index int
	group *plannedGroup
}

// domainPlacements has the new nodes of the pods that have topology constraints, in a valid packing.
type domainPlacements map[*simulator.Pod]newNode

func (d domainPlacements) add(pod *simulator.Pod, node newNode) {
	if len(pod.Shape.TopologyKeys()) > 0 {
		d[pod] = node
	}
}

// costClasses translates classes. Package cost knows no topology, so that is taken from a packing: a pod with
// topology constraints is confined to the domains that it has there, and a class whose pods have a host each is one-per-node.
func (p *planner) costClasses(classes []simulator.Class, placed domainPlacements) (all []costClass) {
	for _, class := range classes {
		pod := class.Pods[0]
		whole := costClass{pods: class.Pods}
		whole.PodClass = cost.PodClass{Requests: pod.Shape.Requests, Count: len(class.Pods), Fits: p.templates.fits(pod), OnePerNode: class.OnePerNode}
		if len(whole.Fits) == 0 {
			continue
		}
		if free := p.templates.world.Free(whole.Fits[0]); !free.Covers(&whole.Requests) {
			whole.Requests.Extended = nil // The class fits the group, so devices provide its extended resources.
		}
		if keys := pod.Shape.TopologyKeys(); len(keys) > 0 {
			all = append(all, p.splitByDomain(whole, keys, placed)...)
		} else {
			all = append(all, whole)
		}
	}
	return all
}

// splitByDomain leaves out the pods that got no new node: either they need none, or none would help.
func (p *planner) splitByDomain(whole costClass, keys []string, placed domainPlacements) (parts []costClass) {
	positions, hosts, count := map[string]int{}, map[int]bool{}, 0
	domains := p.domainsOf(keys)
	for _, pod := range whole.pods {
		node, ok := placed[pod]
		if !ok {
			continue
		}
		domain := domains[node.group.position]
		if _, known := positions[domain]; !known {
			positions[domain] = len(parts)
			fits := slices.DeleteFunc(slices.Clone(whole.Fits), func(i int) bool { return domains[i] != domain })
			parts = append(parts, costClass{PodClass: cost.PodClass{Requests: whole.Requests, Fits: fits}})
		}
		part := &parts[positions[domain]]
		part.pods = append(part.pods, pod)
		part.Count++
		hosts[node.index] = true
		count++
	}
	for i := range parts {
		parts[i].OnePerNode = whole.OnePerNode || len(hosts) == count && slices.Contains(keys, corev1.LabelHostname)
	}
	return parts
}

// nodeDomains is a text that is equal for nodes in the same domains, hosts aside.
func nodeDomains(node *simulator.Node, keys []string) string {
	var domains strings.Builder
	for _, key := range keys {
		if key != corev1.LabelHostname {
			domains.WriteString(node.Labels[key] + ",")
		}
	}
	return domains.String()
}

// domainsOf has the nodeDomains of each group's next node.
func (p *planner) domainsOf(keys []string) []string {
	id := strings.Join(keys, ",")
	if p.domains[id] == nil {
		domains := make([]string, len(p.groups))
		for i, g := range p.groups {
			domains[i] = nodeDomains(g.Template.Node, keys)
		}
		p.domains[id] = domains
	}
	return p.domains[id]
}

// newProblem has the type that offer gives for each of some groups, and lines up with those and with the classes.
func newProblem(groups []*plannedGroup, classes []costClass, offer func(*plannedGroup) cost.NodeType) (problem cost.Problem) {
	for _, g := range groups {
		problem.Types = append(problem.Types, offer(g))
	}
	var previous, types []int
	for _, class := range classes {
		if !slices.Equal(class.Fits, previous) {
			previous, types = class.Fits, nil
			for t, g := range groups {
				if _, fits := slices.BinarySearch(class.Fits, g.position); fits {
					types = append(types, t)
				}
			}
		}
		class.Fits = types
		problem.Classes = append(problem.Classes, class.PodClass)
	}
	return problem
}
