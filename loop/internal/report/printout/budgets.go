package printout

import (
	"fmt"

	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

func (doc *document) budgets(budgets []overview.Budget) {
	t := newTable("BUDGET", "GROUPS", "REASONS", "IN USE", "APPLIES")
	for _, b := range budgets {
		code := plain
		if b.Active && b.InUse >= b.Allowed {
			code = warning
		}
		t.row(code, b.Name, number(b.Groups), b.ReasonsText(), fmt.Sprintf("%d of %d", b.InUse, b.Allowed), b.AppliesText())
	}
	doc.table(t)
}
