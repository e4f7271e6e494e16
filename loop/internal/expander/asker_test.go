package expander

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

type answers = map[scaleup.Topic]scaleup.Answer

var oneQuestion = []scaleup.Question{{}}

func TestAHungServerFailsOnceAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, failures atomic.Int32
		a := &Asker{
			Choose: func(ctx context.Context, _ []scaleup.Offer) ([]string, error) {
				calls.Add(1)
				<-ctx.Done()
				return nil, ctx.Err()
			},
			Failed: func(context.Context, error) { failures.Add(1) },
		}
		answered := a.Answered.Next()
		for range 5 {
			expect.Equal(t, "answers in flight", a.Answers(), answers{})
			a.Ask(t.Context(), oneQuestion)
			time.Sleep(time.Second)
		}
		synctest.Wait()
		expect.Equal(t, "woken", wake.Fired(answered), true)
		a.Ask(t.Context(), oneQuestion) // This is from a plan that began before the deadline.
		expect.Equal(t, "answers", a.Answers(), answers{{}: {Failed: true}})
		expect.Equal(t, "calls and failures", []int32{calls.Load(), failures.Load()}, []int32{1, 1})

		time.Sleep(answerLife)
		expect.Equal(t, "answers later", a.Answers(), answers{})
	})
}

func TestAPlanThatHadTheAnswerMayAskAgain(t *testing.T) {
	replies := []string{"a", "b"}
	a := &Asker{Choose: func(context.Context, []scaleup.Offer) ([]string, error) {
		chosen := replies[:1]
		replies = replies[1:]
		return chosen, nil
	}}
	for _, want := range []string{"a", "b"} {
		a.Ask(t.Context(), oneQuestion)
		a.Wait()
		expect.Equal(t, "answers", a.Answers(), answers{{}: {Chosen: []string{want}}})
	}
}
