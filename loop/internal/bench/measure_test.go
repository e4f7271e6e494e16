package bench

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// cpuTime is the process's so far. It includes the garbage collector's work on other cores.
func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure times decide, in milliseconds by the clock and of CPU, and returns its last answer.
func measure[Answer any](b *testing.B, decide func() Answer) (answer Answer) {
	runtime.GC() // The garbage of the set-up is not the planner's.
	start := cpuTime(b)
	for b.Loop() {
		answer = decide()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric((cpuTime(b)-start).Seconds()*1000/float64(b.N), "cpu-ms")
	return answer
}

func atEachSize(b *testing.B, run func(b *testing.B, nodes int)) {
	for _, nodes := range sizes {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) { run(b, nodes) })
	}
}
