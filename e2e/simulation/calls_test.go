//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

// These are just within what docs/design/guarantees.md assumes of a provider.
const (
	settleTime     = 30 * time.Second
	stalestReading = settleTime/6 - 100*time.Millisecond
	latestLanding  = settleTime/2 - settleTime/6
)

// providerStep is to a trap what a path is for a request to the API.
const providerStep = "provider"

// call is a change on its way to the cloud.
type call struct {
	provider.Change
	by *process
	// readAt is when its maker last asked about the group.
	readAt time.Time
	// awaited is true while its maker waits for the answer.
	awaited bool
}

func (c *call) String() string {
	text := fmt.Sprintf("%d → %d", c.From, c.To)
	for _, victim := range c.Delete {
		text += " -" + victim.ID
	}
	return text
}

func (c *call) firstHalf() *call {
	half := *c
	half.To, half.Delete = c.From+(c.To-c.From)/2, c.Delete[:len(c.Delete)/2]
	return &half
}

// live says whether the call can still take effect.
func (g *group) live(c *call) bool {
	forestalled := slices.ContainsFunc(g.machines, func(m *machine) bool {
		return m.deleted && slices.ContainsFunc(c.Delete, func(v provider.InstanceToDelete) bool { return v.ID == m.name })
	})
	return !forestalled && (c.Version == "" || c.Version == strconv.Itoa(g.version))
}

func (p *process) Groups(context.Context) (groups []provider.Group, err error) {
	for _, g := range p.world.groups {
		groups = append(groups, provider.Group{ID: g.id, Min: g.min, Max: g.max, Pin: g.pin, Mode: string(g.mode)})
	}
	return groups, p.travel()
}

func (p *process) Describe(ctx context.Context, id string) (provider.Description, error) {
	g := p.world.group(id)
	return provider.Description{Template: labelImage(g.node(g.advertised), g.image)}, p.reach(ctx, g)
}

// Read may lag, and may go back to before the last reading, as that of an eventually consistent API does.
// With a version, only its machines lag.
func (p *process) Read(ctx context.Context, id string) (provider.GroupState, error) {
	w, g := p.world, p.world.group(id)
	p.readAt[g] = time.Now()
	if err := p.reach(ctx, g); err != nil {
		return provider.GroupState{}, err
	}
	i := len(g.history) - 1
	for ahead(p.staleReadsUntil) && i > 0 && time.Since(g.history[i].from) < stalestReading && w.chance(80) {
		i--
	}
	reading := g.history[i].GroupState
	if now := g.history[len(g.history)-1]; w.fenced {
		reading.Target, reading.Version = now.Target, now.Version
	} else {
		reading.Version = ""
	}
	return reading, p.travel()
}

// reach is a request's way to a group, which may hang.
func (p *process) reach(ctx context.Context, g *group) error {
	if err := p.travel(); err != nil {
		return err
	}
	if ahead(g.hungUntil) {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(g.hungUntil)):
		}
	}
	if p.dead {
		return errUnreachable
	}
	return ctx.Err()
}

func (p *process) Apply(ctx context.Context, id string, change provider.Change) error {
	w, g := p.world, p.world.group(id)
	c := &call{Change: change, by: p, readAt: p.readAt[g]}
	w.spring(p, providerStep)
	if err := p.reach(ctx, g); err != nil {
		return err
	}
	w.tell(p.name, "calls the cloud: %s %s", g.id, c)
	w.checkCall(g, c)
	g.calls = append(g.calls, c)
	delay, late := w.seconds(0, 0.5), ahead(w.lateUntil) && w.chance(60)
	if deadline, _ := ctx.Deadline(); late {
		delay = w.seconds(0, (time.Until(deadline) + w.lateness).Seconds())
	}
	outcome := make(chan error, 1)
	w.after(delay, func() { outcome <- w.land(g, c) })
	w.spring(p, providerStep)
	if late && w.chance(50) {
		w.tell("FAULT", "%s is told of a broken connection, and its call goes on", p.name)
		return errUnreachable
	}
	c.awaited = true
	defer func() { c.awaited = false }()
	select {
	case err := <-outcome:
		if p.losesReply(providerStep) || p.travel() != nil {
			return errUnreachable
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// land takes a change as a difference, which is all that an unfenced cloud is told.
func (w *world) land(g *group, c *call) error {
	g.calls = slices.DeleteFunc(g.calls, func(other *call) bool { return other == c })
	victims, err := w.vet(g, c)
	if err != nil {
		w.tell("cloud", "refuses %s %s: %v", g.id, c, err)
		return err
	}
	if !w.fenced && ahead(w.partialUntil) {
		c, victims, err = c.firstHalf(), victims[:len(victims)/2], provider.ErrPartial
		g.undecidedUntil = time.Now().Add(settleTime)
		if c.To == c.From {
			w.tell("cloud", "fails for %s before it has done anything", g.id)
			return err
		}
	}
	w.tell("cloud", "carries out %s %s", g.id, c)
	for range c.To - c.From {
		w.launch(g)
	}
	for _, m := range victims {
		w.destroy(m)
	}
	g.changed()
	w.checkLanding(g, c, victims)
	return err
}

// vet returns the machines that a change deletes. It leaves the group's bounds to the caller.
func (w *world) vet(g *group, c *call) (victims []*machine, err error) {
	switch {
	case ahead(w.throttledUntil) && w.chance(80):
		return nil, provider.ErrTransient
	case !g.live(c) && w.fenced:
		return nil, provider.ErrStale
	case c.To > c.From && ahead(g.shortageUntil) && g.shortage == refusing:
		return nil, provider.ErrOutOfStock
	case c.To > c.From:
		return nil, nil
	case len(c.Delete) == 0:
		victims = those(g.machines, func(m *machine) bool { return !m.listed && !m.deleted })
	}
	for _, victim := range c.Delete {
		if m := w.machine(victim.ID); !m.deleted {
			victims = append(victims, m)
		}
	}
	if len(victims) < c.From-c.To {
		return nil, fmt.Errorf("%w: no such machines", provider.ErrRefused)
	}
	return victims[:c.From-c.To], nil
}
