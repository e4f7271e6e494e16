package main

import (
	"slices"
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// Grafana's names for units.
const (
	count   = "short"
	seconds = "s"
	size    = "bytes"
)

const statHeight, graphHeight = 4, 8

type query struct{ expr, legend string }

func targets(instant bool, queries ...query) (all []cog.Builder[variants.Dataquery]) {
	for i, q := range queries {
		target := prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(q.expr).LegendFormat(q.legend).Range()
		if instant {
			target.Instant()
		}
		all = append(all, target)
	}
	return all
}

func graph(title, unit string, queries ...query) *timeseries.PanelBuilder {
	legend := common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)
	return timeseries.NewPanelBuilder().Title(title).Height(graphHeight).Targets(targets(false, queries...)).Unit(unit).Min(0).FillOpacity(10).
		Legend(legend).Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

func number(title string, q query) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Height(statHeight).Targets(targets(true, q)).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Orientation(common.VizOrientationAuto).GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeNone)
}

// name shows the query's legend instead of its value.
func name(title string, q query) *stat.PanelBuilder {
	return number(title, q).TextMode(common.BigValueTextModeName).NoValue("none")
}

// verdict shows 1 as a green yes, and 0 as a red no.
func verdict(title, expr string) *stat.PanelBuilder {
	words := dashboard.NewValueMap()
	for value, word := range []struct{ text, colour string }{{"no", "red"}, {"yes", "green"}} {
		words.Options[strconv.Itoa(value)] = dashboard.ValueMappingResult{Text: &word.text, Color: &word.colour}
	}
	return number(title, query{expr: expr}).ColorMode(common.BigValueColorModeValue).Mappings([]dashboard.ValueMapping{{ValueMap: words}})
}

// listing has a column for each label, in the given order, and one for the value. The first column leads to a shard's dashboard.
func listing(title, value, metric string, labels ...string) *table.PanelBuilder {
	order := map[string]int{}
	for i, column := range append(slices.Clone(labels), "Value") {
		order[column] = i
	}
	link := map[string]string{
		"title": "Open this shard",
		"url":   "/d/" + shardUID + "?var-shard=${__value.text:percentencode}&${datasource:queryparam}&${namespace:queryparam}&${job:queryparam}&${__url_time_range}",
	}
	return table.NewPanelBuilder().Title(title).Height(graphHeight).
		WithTarget(prometheus.NewDataqueryBuilder().RefId("A").Expr(highest(metric, labels...)).Instant().Format(prometheus.PromQueryFormatTable)).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
			"excludeByName": map[string]bool{"Time": true}, "renameByName": map[string]string{"Value": value}, "indexByName": order,
		}}).
		OverrideByName(labels[0], []dashboard.DynamicConfigValue{{Id: "links", Value: []map[string]string{link}}})
}
