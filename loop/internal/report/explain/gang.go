package explain

import (
	"fmt"
	"maps"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/podgroup"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// Request says what is done for a ProvisioningRequest.
type Request struct {
	Preface
	// Gang is where it would stand after the coordinator's next attempt.
	overview.Gang
	Class   string   `json:"class"`
	PodSets []PodSet `json:"podSets,omitempty"`
	// Conditions are those that it has now.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PodSet is a number of pods of one PodTemplate, which is named namespace/name.
type PodSet struct {
	Template string `json:"template"`
	Count    int    `json:"count"`
}

// Request explains one of any class.
func (e Explainer) Request(namespace, name string) (Request, error) {
	v := e.view()
	i := slices.IndexFunc(v.Requests.All, func(r *view.Request) bool { return r.Name == namespace+"/"+name })
	if i < 0 && !e.Options.Demand.Requests.Enabled {
		return Request{}, fmt.Errorf("ProvisioningRequest %s/%s is not read, since the replicas run without --enable-provisioning-requests", namespace, name)
	}
	if i < 0 {
		return Request{}, fmt.Errorf("namespace %s has no ProvisioningRequest %q", namespace, name)
	}
	r := v.Requests.All[i]
	answer := Request{Preface: e.preface(v), Class: r.Class, Conditions: r.Conditions}
	for _, set := range r.PodSets {
		answer.PodSets = append(answer.PodSets, PodSet(set))
	}
	answer.Gang = overview.GangOfRequest(r)
	gangs, _ := e.reserve()
	if i := slices.IndexFunc(gangs, func(g overview.Gang) bool { return g.UID == r.UID }); i >= 0 {
		answer.Gang = gangs[i]
	}
	return answer, nil
}

// reserve plans for every gang as the coordinator would. It stores the result in the explainer's inputs, so that later plans build on it.
func (e *Explainer) reserve() ([]overview.Gang, reserve.Decision) {
	v := e.view()
	if v.Halted != "" || v.Shared.Orders == nil {
		return overview.Gangs(v), reserve.Decision{}
	}
	decision := e.planner.Reserve(v, nil, math.MaxInt)
	orders := new(*v.Shared.Orders)
	orders.Groups = maps.Clone(orders.Groups)
	if err := decision.Commit(v, view.NewLimits(e.Options.Limits), v.Shared, orders); err != nil {
		return overview.Gangs(v), reserve.Decision{}
	}
	e.in.Shared = new(*v.Shared)
	e.in.Shared.Orders = orders

	e.in.Requests.All = e.answered(v, decision)
	return withRefusals(overview.Gangs(e.view()), podgroup.Gangs(v, e.Options.Demand), decision.Outcomes), decision
}

// answered returns the view's requests, with the conditions that the coordinator would write after a decision.
func (e *Explainer) answered(v *view.View, decision reserve.Decision) []*view.Request {
	updated := map[*view.Request][]metav1.Condition{}
	for _, u := range provreq.Updates(v, e.Options.Demand.Requests, decision.Outcomes) {
		updated[u.Request] = u.Conditions
	}
	requests := slices.Clone(v.Requests.All)
	for i, r := range requests {
		if conditions := updated[r]; conditions != nil {
			requests[i] = new(*r)
			requests[i].Conditions = conditions
		}
	}
	return requests
}
