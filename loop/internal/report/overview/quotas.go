package overview

import (
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// Quota is a valid CapacityQuota. An invalid one is among the problems.
type Quota struct {
	Name string `json:"name"`
	// Groups are those whose next node it selects.
	Groups []string     `json:"groups,omitempty"`
	Limits []QuotaLimit `json:"limits,omitempty"`
}

// QuotaLimit has Kubernetes quantities.
type QuotaLimit struct {
	Resource string `json:"resource"`
	// Used includes the nodes that are ordered, unlike the quota's own status.
	Used string `json:"used"`
	Max  string `json:"max"`
	// Note says which groups the limit stops, or that it has no effect.
	Note string `json:"note,omitempty"`
}

// noEffect begins the Note of a limit that can stop no purchase.
const noEffect = "has no effect: "

// HasEffect says whether the limit could stop a purchase.
func (l QuotaLimit) HasEffect() bool { return !strings.HasPrefix(l.Note, noEffect) }

// Quotas returns the valid ones.
func Quotas(v *view.View) (all []Quota) {
	for _, q := range v.Quotas {
		if q.Invalid != "" {
			continue
		}
		shown := Quota{Name: q.Name}
		for _, g := range v.Groups {
			if q.SelectsGroup(g) {
				shown.Groups = append(shown.Groups, g.ID)
			}
		}
		for _, limit := range q.Limits {
			used := limit.Quantity(v.Total[limit.Measure])
			shown.Limits = append(shown.Limits, QuotaLimit{
				Resource: string(limit.Resource), Used: used.String(), Max: limit.Given.String(), Note: quotaNote(v, limit, shown.Groups),
			})
		}
		all = append(all, shown)
	}
	return all
}

func quotaNote(v *view.View, limit view.QuotaLimit, groups []string) string {
	var stopped []string
	applies := false
	for _, id := range groups {
		g := v.Group(id)
		applies = applies || g.PerNode[limit.Measure] > 0
		if limit.Room(v.Total, g.PerNode) == 0 {
			stopped = append(stopped, id)
		}
	}
	switch {
	case len(groups) == 0:
		return noEffect + "the selector matches no group's next node"
	case !applies:
		return noEffect + "none of its groups has " + string(limit.Resource)
	case len(stopped) == len(groups):
		return "has no room for another node"
	case len(stopped) > 0:
		return "has no room for a node of " + strings.Join(stopped, ", ")
	}
	return ""
}
