package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shardscaler/shardscaler/e2e/internal/process"
	"github.com/shardscaler/shardscaler/internal/wake"
)

const (
	// afterStart lets the last replica finish its start, and the shards be shared out.
	afterStart = 5 * time.Second
	// afterBurst is how long further purchases are counted.
	afterBurst = 2 * time.Second
)

// measurement is one run of a program. CPU times are the sum of its processes, and memory is that of the largest.
type measurement struct {
	startCPU float64
	// These three are for the burst, or for the time in which pods were replaced.
	seconds, cpu, controlPlaneCPU float64
	peakMiB                       float64
	bought                        int
	timedOut                      bool
}

// trial is a program that runs, with a cloud of its own.
type trial struct {
	cluster   *cluster
	cloud     *cloud
	processes []*process.Process
}

func measure(ctx context.Context, c *cluster, p program, o options) (m measurement, err error) {
	if err := c.reset(ctx); err != nil {
		return m, err
	}
	t := &trial{cluster: c}
	if t.cloud, err = startCloud(c.groups()); err != nil {
		return m, err
	}
	defer t.stop()
	burst := c.burstWrites()
	if err := t.start(ctx, p, o.limit); err != nil {
		return m, err
	}
	before, err := t.usage()
	if err != nil {
		return m, err
	}

	if len(burst) == 0 {
		err = c.replacePods(ctx, o.steadyFor)
	} else if err = c.etcd.commit(ctx, burst); err == nil {
		m.timedOut, err = t.await(ctx, p.answeredBurst, o.limit)
	}
	after, usageErr := t.usage()
	m.startCPU, m.peakMiB = before.cpu, after.peakMiB
	m.seconds = after.at.Sub(before.at).Seconds()
	m.cpu = after.cpu - before.cpu
	m.controlPlaneCPU = after.controlPlaneCPU - before.controlPlaneCPU

	wake.Sleep(ctx, afterBurst)
	_, m.bought = t.cloud.bought()
	return m, errors.Join(err, usageErr)
}

func (t *trial) start(ctx context.Context, p program, limit time.Duration) error {
	commands, err := p.commands(t)
	if err != nil {
		return err
	}
	for i, command := range commands {
		started, err := process.Start(command, filepath.Join(t.cluster.dir, fmt.Sprintf("process-%d.log", i)))
		if err != nil {
			return err
		}
		t.processes = append(t.processes, started)
	}
	timedOut, err := t.await(ctx, p.started, limit)
	if timedOut {
		return fmt.Errorf("it did not start within %v; %s", limit, t.processes[0].LogTail())
	}
	if err != nil {
		return err
	}
	if err := t.cluster.collectGarbage(ctx); err != nil {
		return err
	}
	wake.Sleep(ctx, afterStart)
	return nil
}

func (t *trial) stop() {
	for _, p := range t.processes {
		p.Kill()
	}
	t.cloud.server.Stop()
}

// await fails as soon as a process has ended.
func (t *trial) await(ctx context.Context, done func(*trial) bool, limit time.Duration) (timedOut bool, err error) {
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		for _, p := range t.processes {
			if state := p.State(); state != nil {
				return false, fmt.Errorf("it ended (%v); %s", state, p.LogTail())
			}
		}
		return done(t), t.cluster.controlPlane.Err()
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return true, nil
	}
	return false, err
}

// usage is what the processes have used since they started.
type usage struct {
	at                            time.Time
	cpu, controlPlaneCPU, peakMiB float64
}

func (t *trial) usage() (usage, error) {
	u := usage{at: time.Now()}
	var errs [2]error
	u.cpu, u.peakMiB, errs[0] = usageOf(t.processes)
	u.controlPlaneCPU, _, errs[1] = usageOf(t.cluster.controlPlane.Processes())
	return u, errors.Join(errs[:]...)
}

func usageOf(processes []*process.Process) (cpuSeconds, peakMiB float64, err error) {
	for _, p := range processes {
		proc, err := procfs.NewProc(p.PID())
		if err != nil {
			return 0, 0, fmt.Errorf("%w; %s", err, p.LogTail())
		}
		stat, statErr := proc.Stat()
		status, statusErr := proc.NewStatus()
		if err := errors.Join(statErr, statusErr); err != nil {
			return 0, 0, err
		}
		cpuSeconds += stat.CPUTime()
		peakMiB = max(peakMiB, float64(status.VmHWM)/(1<<20))
	}
	return cpuSeconds, peakMiB, nil
}
