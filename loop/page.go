package loop

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/loop/internal/report/page"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
)

// pageContent comes from what the replica holds anyway, so readers cause no request.
func (r *Replica) pageContent() page.Content {
	content := page.Content{Replica: r.options.Election.Name, DryRun: r.output.intents()}
	if !r.health.started() {
		content.Time, content.Problems = time.Now().UTC(), []string{"this replica has not read the cluster yet"}
		return content
	}
	v, ownership := r.views.Recent(), r.ring.Ownership()
	content.Overview = overview.Build(v, ownership.Members, ownership.Coordinator)
	content.Headroom = overview.HeadroomOf(v, r.settings.planner().MeasureHeadroom(v))
	content.Gone, content.IgnoredFlags = ownership.Gone, r.options.IgnoredFlags
	if err := r.health.fit(time.Now()); err != nil {
		content.Stale = err.Error()
	}
	content.Problems = append(content.Problems, problems.Messages(problems.Find(v, r.settingsToCheck(v)))...)
	return content
}
