package expander

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

const (
	// deadline is Cluster Autoscaler's.
	deadline = 5 * time.Second
	// answerLife is how long an answer stands if no order follows it, as after a veto.
	answerLife = 10 * time.Second
)

// Asker asks each question in the background, and keeps the answers for the plans that follow.
type Asker struct {
	// Choose is Client.Choose.
	Choose func(context.Context, []scaleup.Offer) ([]string, error)
	// Failed is told why a question got no usable answer.
	Failed func(context.Context, error)
	// Answered fires when a question has its outcome.
	Answered wake.Signal

	mu     sync.Mutex
	topics map[scaleup.Topic]outcome
	calls  sync.WaitGroup
}

// outcome has a zero time while its question is in flight.
type outcome struct {
	scaleup.Answer
	at time.Time
	// seen means that a plan has had the answer.
	seen bool
}

// Answers returns those that stand. The result is never nil.
func (a *Asker) Answers() map[scaleup.Topic]scaleup.Answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	answers := map[scaleup.Topic]scaleup.Answer{}
	for topic, o := range a.topics {
		switch {
		case o.at.IsZero():
		case time.Since(o.at) < answerLife:
			answers[topic] = o.Answer
			o.seen = true
			a.topics[topic] = o
		default:
			delete(a.topics, topic)
		}
	}
	return answers
}

// Ask returns at once. It skips a question that is in flight, or was answered while the plan was being made.
func (a *Asker) Ask(ctx context.Context, questions []scaleup.Question) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.topics == nil {
		a.topics = map[scaleup.Topic]outcome{}
	}
	for _, q := range questions {
		if o, known := a.topics[q.Topic]; !known || o.seen {
			a.topics[q.Topic] = outcome{}
			a.calls.Go(func() { a.ask(ctx, q) })
		}
	}
}

func (a *Asker) ask(ctx context.Context, q scaleup.Question) {
	call, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	chosen, err := recovery.Get(func() ([]string, error) { return a.Choose(call, q.Offers) })
	if err != nil && ctx.Err() == nil {
		a.Failed(ctx, fmt.Errorf("choosing a node group without the gRPC expander: %w", err))
	}
	a.mu.Lock()
	a.topics[q.Topic] = outcome{Answer: scaleup.Answer{Chosen: chosen, Failed: err != nil}, at: time.Now()}
	a.mu.Unlock()
	a.Answered.Fire()
}

// Wait returns when no question is in flight.
func (a *Asker) Wait() { a.calls.Wait() }
