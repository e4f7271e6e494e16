package main

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestARealisticPodHasAbout6kB(t *testing.T) {
	pod := newPod(newWorkload(runningNamespace, "service1000", 1), 0, "node")
	makeRealistic(pod, 1000)
	if size := pod.Size(); size < 5500 || size > 6500 {
		t.Errorf("it has %d bytes", size)
	}
}

func TestTheTableHasMediansAndRatios(t *testing.T) {
	rows := []row{
		{informer{}, []measurement{{seconds: 2}, {seconds: 2}}},
		{autoscaler{binary: "bin/a", replicas: 3}, []measurement{
			{seconds: 9, cpu: 1, peakMiB: 70, bought: 5, timedOut: true}, {seconds: 1, cpu: 3, peakMiB: 90, bought: 5}, {seconds: 3, cpu: 2, bought: 5},
		}},
	}
	lines := strings.Split(table(scenarios["plain"], rows), "\n")
	expect.Equal(t, "row", lines[3], "| a, 3 replicas | 3.0 (1.0 to 9.0), not always finished | 1.50 | 2.0 | 0.0 | 0.0 | 90 | 5 |")
}
