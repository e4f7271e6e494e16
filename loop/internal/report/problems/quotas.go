package problems

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// addQuotas tells of the limits that can stop no purchase. A limit of 0 is there to keep a resource out, and so is left alone.
func (l *list) addQuotas(v *view.View) {
	if len(v.Quotas) == 0 || !allRead(v) {
		return
	}
	for _, q := range overview.Quotas(v) {
		if len(q.Groups) == 0 {
			l.addf(CapacityQuotaIgnored, "CapacityQuota %s has no effect: its selector matches no group's next node", q.Name)
			continue
		}
		for _, limit := range q.Limits {
			if !limit.HasEffect() && limit.Max != "0" {
				l.addf(CapacityQuotaIgnored, "the limit on %s in CapacityQuota %s %s", limit.Resource, q.Name, limit.Note)
			}
		}
	}
}
