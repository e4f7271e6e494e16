package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	fleetUID, shardUID = "shardscaler-fleet", "shardscaler-shard"
	gridWidth          = 24
)

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// board is a dashboard in the classic format, which Grafana has read since long before the newer one that the SDK prefers.
type board struct {
	*dashboard.DashboardBuilder
	lastID uint32
}

func newBoard(uid, title string) *board {
	tags := []string{"shardscaler"}
	//nolint:staticcheck // See board.
	builder := dashboard.NewDashboardBuilder(title)
	b := &board{DashboardBuilder: builder}
	b.Uid(uid).Tags(tags).Time("now-1h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("shardscaler").Type(dashboard.DashboardLinkTypeDashboards).Tags(tags).IncludeVars(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Type("prometheus"))
	b.variable("namespace", "shardscaler_members")
	b.variable("job", `shardscaler_members{namespace="$namespace"}`)
	return b
}

// variable offers the values that a label has among some series.
func (b *board) variable(label, series string) {
	values := fmt.Sprintf("label_values(%s, %s)", series, label)
	b.WithVariable(dashboard.NewQueryVariableBuilder(label).Datasource(datasource).Query(dashboard.StringOrMap{String: &values}).Definition(values).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc))
}

// row shares the width evenly among its panels.
func (b *board) row(title string, panels ...cog.Builder[dashboard.Panel]) {
	b.lastID++
	b.WithRow(dashboard.NewRowBuilder(title).Id(b.lastID))
	for _, panel := range panels {
		b.lastID++
		b.WithPanel(placed{panel, b.lastID, gridWidth / uint32(len(panels))})
	}
}

type placed struct {
	cog.Builder[dashboard.Panel]
	id, width uint32
}

func (p placed) Build() (dashboard.Panel, error) {
	panel, err := p.Builder.Build()
	if err == nil {
		panel.Id, panel.GridPos.W, panel.Datasource = &p.id, p.width, &datasource
	}
	return panel, err
}
