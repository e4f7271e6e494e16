package printout

import (
	"cmp"

	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

func (doc *document) quotas(quotas []overview.Quota) {
	t := newTable("QUOTA", "RESOURCE", "USED", "MAX", "GROUPS", "NOTES")
	for _, q := range quotas {
		for _, limit := range q.Limits {
			code := plain
			if limit.Note != "" {
				code = warning
			}
			t.row(code, q.Name, limit.Resource, limit.Used, limit.Max, cmp.Or(doc.someOf(q.Groups), none), limit.Note)
		}
	}
	doc.table(t)
}
