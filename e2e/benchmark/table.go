package main

import (
	"fmt"
	"slices"
	"strings"
)

// row is all runs of one program.
type row struct {
	program program
	runs    []measurement
}

// values has one figure of each run, sorted.
type values []float64

func (r row) values(figure func(measurement) float64) (all values) {
	for _, m := range r.runs {
		all = append(all, figure(m))
	}
	slices.Sort(all)
	return all
}

func (v values) median() float64 { return (v[(len(v)-1)/2] + v[len(v)/2]) / 2 }

func (v values) withRange(decimals int) string {
	text := fmt.Sprintf("%.*f", decimals, v.median())
	if low, high := fmt.Sprintf("%.*f", decimals, v[0]), fmt.Sprintf("%.*f", decimals, v[len(v)-1]); low != high {
		text += fmt.Sprintf(" (%s to %s)", low, high)
	}
	return text
}

// table is in Markdown. Its first row is the informer's, which the others are compared with.
func table(s scenario, rows []row) string {
	headings := []string{"Seconds", "Times the informer's", "CPU seconds", "Control plane's CPU seconds"}
	compared := func(m measurement) float64 { return m.seconds }
	cpu := func(m measurement) float64 { return m.cpu }
	controlPlaneCPU := func(m measurement) float64 { return m.controlPlaneCPU }
	steady := s.replacedPerSecond > 0
	if steady {
		headings = []string{"CPU seconds in a minute", "Times the informer's", "Control plane's CPU seconds in a minute"}
		compared = func(m measurement) float64 { return 60 * m.cpu / m.seconds }
		controlPlaneCPU = func(m measurement) float64 { return 60 * m.controlPlaneCPU / m.seconds }
	}
	headings = slices.Concat([]string{"Program"}, headings, []string{"CPU seconds to start", "Peak MiB", "Bought"})

	lines := []string{tableLine(headings), strings.Repeat("|---", len(headings)) + "|"}
	for _, r := range rows {
		figure := r.values(compared).withRange(1)
		if slices.ContainsFunc(r.runs, func(m measurement) bool { return m.timedOut }) {
			figure += ", not always finished"
		}
		cells := []string{r.program.String(), figure, fmt.Sprintf("%.2f", r.values(compared).median()/rows[0].values(compared).median())}
		if !steady {
			cells = append(cells, fmt.Sprintf("%.1f", r.values(cpu).median()))
		}
		lines = append(lines, tableLine(append(cells,
			fmt.Sprintf("%.1f", r.values(controlPlaneCPU).median()),
			fmt.Sprintf("%.1f", r.values(func(m measurement) float64 { return m.startCPU }).median()),
			fmt.Sprintf("%.0f", slices.Max(r.values(func(m measurement) float64 { return m.peakMiB }))),
			r.values(func(m measurement) float64 { return float64(m.bought) }).withRange(0),
		)))
	}
	return strings.Join(lines, "\n")
}

func tableLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
