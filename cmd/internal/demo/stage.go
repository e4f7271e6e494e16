package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	lookEvery = 100 * time.Millisecond
	// timeLimit bounds each wait. It is some three times what the slowest one takes.
	timeLimit = 20 * time.Second
	// interval follows each act, for the reader's sake and for a late purchase to show.
	interval = 2 * time.Second
)

// act is one part of the story. play returns what it measured, in a line.
type act struct {
	title string
	// caption has two lines that fit the screen.
	caption [2]string
	play    func(*stage, context.Context) (result string, err error)
}

type outcome struct {
	title, result string
}

// stage plays acts on a cluster, and keeps the display up to date meanwhile.
type stage struct {
	*cluster
	display display
	began   time.Time
	now     picture
}

func newStage(c *cluster, d display) *stage {
	return &stage{cluster: c, display: d, began: time.Now()}
}

func (s *stage) tell(ctx context.Context, acts []act) ([]outcome, error) {
	s.display.caption("Starting", opening)
	if _, err := s.await(ctx, shardsShared); err != nil {
		return nil, fmt.Errorf("at the start: %w", err)
	}
	if err := s.linger(ctx); err != nil {
		return nil, err
	}
	var outcomes []outcome
	for i, a := range acts {
		s.display.caption(fmt.Sprintf("Act %d of %d: %s", i+1, len(acts), a.title), a.caption)
		result, err := s.run(ctx, a)
		if err != nil {
			return nil, fmt.Errorf("act %d (%s): %w", i+1, a.title, err)
		}
		outcomes = append(outcomes, outcome{a.title, result})
	}
	return outcomes, nil
}

func (s *stage) run(ctx context.Context, a act) (string, error) {
	before := s.now
	result, err := a.play(s, ctx)
	if err != nil {
		return "", err
	}
	s.say(good, result)
	if err := s.linger(ctx); err != nil {
		return "", err
	}
	return result, audit(before, s.now)
}

// await returns how long the condition took to be met, to within one look.
func (s *stage) await(ctx context.Context, met condition) (time.Duration, error) {
	for start := time.Now(); ; {
		if err := s.refresh(ctx); err != nil {
			return 0, cmp.Or(context.Cause(ctx), err)
		}
		switch unmet, took := met(s.now), time.Since(start); {
		case unmet == nil:
			return took, nil
		case took > timeLimit:
			return 0, fmt.Errorf("after %s, %w", seconds(took), unmet)
		}
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-time.After(lookEvery):
		}
	}
}

func (s *stage) linger(ctx context.Context) error {
	end := time.Now().Add(interval)
	_, err := s.await(ctx, func(picture) error {
		if time.Now().Before(end) {
			return errors.New("the interval is not over")
		}
		return nil
	})
	return err
}

func (s *stage) refresh(ctx context.Context) error {
	next, err := s.look(ctx)
	if err != nil {
		return err
	}
	next.at = time.Since(s.began)
	for _, text := range changes(s.now, next) {
		s.say(plain, text)
	}
	s.now = next
	s.display.draw(next)
	return nil
}

func (s *stage) say(style style, text string) {
	s.display.note(happening{time.Since(s.began), style, text})
}

// demand holds pod counts by pool.
type demand map[pool]int

func (s *stage) want(ctx context.Context, pods demand) error {
	for p, n := range pods {
		if err := s.scale(ctx, p, n); err != nil {
			return err
		}
	}
	return nil
}

// need is the fewest nodes that hold the pods while blue serves the web pool.
func (d demand) need() sizes {
	need := sizes{}
	for p, pods := range d {
		group := p.name
		if p == web {
			group = blueGroup
		}
		need[group] = p.nodesFor(pods)
	}
	return need
}
