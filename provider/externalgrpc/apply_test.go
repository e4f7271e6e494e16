package externalgrpc

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

var grow = provider.Change{From: 1, To: 4}

func outcome(err error) string {
	switch {
	case err == nil:
		return "done"
	case errors.Is(err, provider.ErrOutOfStock):
		return "out of stock"
	case errors.Is(err, provider.ErrTransient):
		return "refused for now"
	case errors.Is(err, provider.ErrRefused):
		return "refused"
	case errors.Is(err, provider.ErrPartial):
		return "perhaps in part"
	}
	return "unknown"
}

func TestChangesOnTheWire(t *testing.T) {
	fake := func(id, reason message) message {
		return empty.text(1, id).text(2, id).text(4, empty.text(1, "k8s.io/cluster-autoscaler/fake-node-reason").text(2, reason))
	}
	for method, test := range map[string]struct {
		change provider.Change
		want   message
	}{
		"NodeGroupIncreaseSize":       {grow, "\x08\x03\x12\x01g"},
		"NodeGroupDecreaseTargetSize": {provider.Change{From: 4, To: 2}, empty.number(1, -2).text(2, "g")},
		"NodeGroupDeleteNodes": {
			provider.Change{From: 4, To: 1, Delete: []provider.InstanceToDelete{
				{ID: "id", Node: "n", Labels: map[string]string{"l": "1"}, Annotations: map[string]string{"a": "2"}}, {ID: "lost"}, {ID: "failed", Failed: true},
			}},
			empty.text(1, empty.text(1, "id").text(2, "n").text(3, empty.text(1, "l").text(2, "1")).text(4, empty.text(1, "a").text(2, "2"))).
				text(1, fake("lost", "unregistered")).text(1, fake("failed", "create-error")).text(2, "g"),
		},
	} {
		s := serve(t, handlers{method: reply(empty)})
		p := s.connect(t)
		expect.NoError(t, p.Apply(t.Context(), "g", test.change))
		expect.NoError(t, p.Close())
		expect.Equal(t, method, s.got(method), []message{test.want})
		expect.Equal(t, "Cleanup calls", len(s.got("Cleanup")), 0)
	}
}

func TestTheServersAnswerDecidesTheOutcome(t *testing.T) {
	for want, all := range map[string][]codes.Code{
		"out of stock":    {codes.ResourceExhausted},
		"unknown":         {codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.Internal, codes.Unavailable, codes.DataLoss},
		"perhaps in part": {codes.Unknown},
		"refused": {
			codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied,
			codes.FailedPrecondition, codes.OutOfRange, codes.Unimplemented, codes.Unauthenticated,
		},
	} {
		for _, code := range all {
			s := serve(t, handlers{"NodeGroupIncreaseSize": fail(code)})
			expect.Equal(t, code.String(), outcome(s.connect(t).Apply(t.Context(), "g", grow)), want)
			expect.Equal(t, code.String()+" attempts", len(s.got("NodeGroupIncreaseSize")), 1)
		}
	}
}

func TestAFailedDeletionOfSeveralMachinesMayHaveTakenSome(t *testing.T) {
	two := provider.Change{From: 4, To: 2, Delete: []provider.InstanceToDelete{{ID: "a"}, {ID: "b"}}}
	for code, want := range map[codes.Code]string{
		codes.NotFound: "perhaps in part", codes.ResourceExhausted: "perhaps in part", codes.Unauthenticated: "refused", codes.Unavailable: "unknown",
	} {
		s := serve(t, handlers{"NodeGroupDeleteNodes": fail(code)})
		expect.Equal(t, code.String(), outcome(s.connect(t).Apply(t.Context(), "g", two)), want)
	}
}

func TestAChangeThatNeverLeftMayBeTriedAgain(t *testing.T) {
	s := serve(t, nil)
	s.Stop()
	expect.Equal(t, "outcome", outcome(s.connect(t).Apply(t.Context(), "g", grow)), "refused for now")
}

func TestAHungChangeHoldsUpNoOtherAndStaysUnknown(t *testing.T) {
	arrived := make(chan struct{})
	s := serve(t, handlers{"NodeGroupIncreaseSize": func(ctx context.Context, request message) (message, error) {
		if request.field(2) != "hung" {
			return empty, nil
		}
		close(arrived)
		return hang(ctx, request)
	}})
	p, result := s.connect(t), make(chan error)
	go func() { result <- p.Apply(t.Context(), "hung", grow) }()
	<-arrived
	expect.NoError(t, p.Apply(t.Context(), "g", grow))
	s.Stop()
	expect.Equal(t, "outcome after the server died", outcome(<-result), "unknown")
}

func TestATimedOutChangeIsUnknown(t *testing.T) {
	s := serve(t, handlers{"NodeGroupIncreaseSize": hang})
	p := connect(t, "address: "+s.address+"\ngrpc_timeout: 1s", defaults)
	expect.Equal(t, "outcome", outcome(p.Apply(t.Context(), "g", grow)), "unknown")
}

// gRPC reports an HTTP 500 as Unknown, the code of a server's plain error.
func TestAProxysErrorPageIsNoRefusal(t *testing.T) {
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "lost the back end", http.StatusInternalServerError)
	}))
	proxy.Config.Protocols = new(http.Protocols)
	proxy.Config.Protocols.SetUnencryptedHTTP2(true)
	proxy.Start()
	t.Cleanup(proxy.Close)
	p := connect(t, "address: "+proxy.Listener.Addr().String(), defaults)
	expect.Equal(t, "outcome", outcome(p.Apply(t.Context(), "g", grow)), "unknown")
}
