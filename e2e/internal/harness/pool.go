package harness

import (
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/shardscaler/shardscaler/e2e/internal/controlplane"
)

// maxClusters bounds the pool, whatever go test's -parallel says.
const maxClusters = 8

// place is a cluster that one test uses at a time.
type place struct {
	kubeconfig   string
	controlPlane *controlplane.ControlPlane // nil on an existing cluster
	features     controlplane.Features
}

// pool starts a control plane whenever a test finds none free. An existing cluster is a pool of one.
type pool struct {
	binaries, dir string
	turns         chan struct{}

	mu        sync.Mutex
	all, free []*place
}

func newPool(existing, binaries, dir string) *pool {
	if existing != "" {
		return &pool{turns: make(chan struct{}, 1), free: []*place{{kubeconfig: existing}}}
	}
	return &pool{binaries: binaries, dir: dir, turns: make(chan struct{}, maxClusters)}
}

func (p *pool) take(features controlplane.Features) (*place, error) {
	p.turns <- struct{}{}
	if free := p.takeFree(features); free != nil {
		return free, nil
	}
	started, err := p.start(features)
	if err != nil {
		<-p.turns
	}
	return started, err
}

func (p *pool) takeFree(features controlplane.Features) *place {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.free, func(free *place) bool { return free.features == features })
	if i < 0 {
		return nil
	}
	free := p.free[i]
	p.free = slices.Delete(p.free, i, i+1)
	return free
}

func (p *pool) start(features controlplane.Features) (*place, error) {
	dir, err := os.MkdirTemp(p.dir, "control-plane-")
	if err != nil {
		return nil, err
	}
	controlPlane, err := controlplane.Start(p.binaries, dir, features)
	if err != nil {
		return nil, err
	}
	started := &place{kubeconfig: controlPlane.Kubeconfig, controlPlane: controlPlane, features: features}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all, started)
	return started, nil
}

// give keeps a broken control plane from other tests. Stopping the pool reports it.
func (p *pool) give(used *place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if used.controlPlane == nil || used.controlPlane.Err() == nil {
		p.free = append(p.free, used)
	}
	<-p.turns
}

func (p *pool) stop() error {
	var failures []error
	for _, started := range p.all {
		failures = append(failures, started.controlPlane.Err(), started.controlPlane.Stop())
	}
	return errors.Join(failures...)
}
