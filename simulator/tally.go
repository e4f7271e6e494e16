package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxNegations bounds the negative requirements that are rewritten in one selector, since each doubles its summands.
const maxNegations = 4

// summand selects the pods that match all of its terms. They are added or, with a sign of -1, subtracted.
type summand struct {
	terms []podTerm
	sign  int
}

// summands rewrites the pods that match all of some affinity terms as a sum of selectors without NotIn and DoesNotExist.
//
// This is inclusion–exclusion. The pods with "tenant Exists, tenant NotIn [a]" are those with "tenant Exists", less those
// with "tenant Exists, tenant In [a]". All tenants share the first selector, and the second matches few pods. As written,
// each tenant's selector would match nearly every pod, and counting would cost tenants times pods.
func (s *Shape) summands(terms []corev1.PodAffinityTerm, field string) []summand {
	var rewrite func(terms []corev1.PodAffinityTerm, sign, negations int) []summand
	rewrite = func(terms []corev1.PodAffinityTerm, sign, negations int) []summand {
		without, opposite := cloneTerms(terms), cloneTerms(terms)
		selector, i := firstNegation(without)
		// A selector that does not parse matches nothing, but a part of it might.
		if selector == nil || negations == maxNegations || s.Unknown != "" {
			return []summand{{s.parseAffinity(terms, field), sign}}
		}
		selector.MatchExpressions = slices.Delete(selector.MatchExpressions, i, i+1)
		selector, i = firstNegation(opposite)
		selector.MatchExpressions[i].Operator = opposites[selector.MatchExpressions[i].Operator]
		return append(rewrite(without, sign, negations+1), rewrite(opposite, -sign, negations+1)...)
	}
	return rewrite(terms, 1, 0)
}

var opposites = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpNotIn:        metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
}

// firstNegation returns a selector and the position of a negative requirement that every selected pod meets, or nil.
func firstNegation(terms []corev1.PodAffinityTerm) (*metav1.LabelSelector, int) {
	negative := func(r metav1.LabelSelectorRequirement) bool { return opposites[r.Operator] != "" }
	for _, term := range terms {
		selectors := []*metav1.LabelSelector{term.LabelSelector}
		if len(term.Namespaces) == 0 { // Named namespaces are selected whatever their labels.
			selectors = append(selectors, term.NamespaceSelector)
		}
		for _, selector := range selectors {
			if selector != nil && slices.ContainsFunc(selector.MatchExpressions, negative) {
				return selector, slices.IndexFunc(selector.MatchExpressions, negative)
			}
		}
	}
	return nil, 0
}

func cloneTerms(terms []corev1.PodAffinityTerm) []corev1.PodAffinityTerm {
	clones := make([]corev1.PodAffinityTerm, len(terms))
	for i := range terms {
		terms[i].DeepCopyInto(&clones[i])
	}
	return clones
}

// tally counts pods by adding up the counters of summands. A whole term's total is never negative,
// so the total of several terms is above zero exactly if one of theirs is.
type tally []signedCounter

type signedCounter struct {
	*counter
	sign int
}

// countInDomain counts the pods in a node's domain.
func (t tally) countInDomain(node int) (count int) {
	for _, c := range t {
		count += c.sign * c.countInDomain(node)
	}
	return count
}

// countsAny says whether any domain has a pod.
func (t tally) countsAny() bool {
	pods := 0
	for _, c := range t {
		pods += c.sign * c.pods
	}
	return pods > 0
}

// hostsIn returns the nodes of a block on which a counter over hosts adds pods, and those on which one subtracts any.
// The total is above zero on the nodes that are only among the first.
func (t tally) hostsIn(block int) (added, subtracted uint64) {
	for _, c := range t {
		switch {
		case !c.topology.oneNodeEach():
		case c.sign > 0:
			added |= c.occupiedHosts().Word(block)
		default:
			subtracted |= c.occupiedHosts().Word(block)
		}
	}
	return added, subtracted
}

// counterFor returns the tally's counter for a topology and a sign, and adds an empty one if there is none.
func (t *tally) counterFor(topology *topology, sign int) *counter {
	i := slices.IndexFunc(*t, func(c signedCounter) bool { return c.topology == topology && c.sign == sign })
	if i < 0 {
		i = len(*t)
		*t = append(*t, signedCounter{newCounter(topology, nil), sign})
	}
	return (*t)[i].counter
}
