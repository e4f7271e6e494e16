package externalgrpc

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func TestRead(t *testing.T) {
	instance := func(id message, state int64, code message, class int64) message {
		return empty.text(1, empty.text(1, id).text(2, empty.number(1, state).text(2, empty.text(1, code).text(2, "why").number(3, class))))
	}
	s := serve(t, handlers{
		"NodeGroupTargetSize": reply(empty.number(1, 9)),
		"NodeGroupNodes": reply(empty.text(1, empty.text(1, "bare")) + instance("unspecified", 0, "X", 1) + instance("running", 1, "", 0) +
			instance("no code", 2, "", 1) + instance("stock", 2, "X", 1) + instance("other", 2, "Y", 99) + instance("deleting", 3, "", 0)),
	})
	got, err := s.connect(t).Read(t.Context(), "g")
	expect.NoError(t, err)
	expect.Equal(t, "reading", got, provider.GroupState{Target: 9, Instances: []provider.Instance{
		{ID: "bare", State: provider.Running},
		{ID: "unspecified", State: provider.Running},
		{ID: "running", State: provider.Running},
		{ID: "no code", State: provider.Creating},
		{ID: "stock", State: provider.Creating, Failure: &provider.Failure{OutOfStock: true, Code: "X", Message: "why"}},
		{ID: "other", State: provider.Creating, Failure: &provider.Failure{Code: "Y", Message: "why"}},
		{ID: "deleting", State: provider.Deleting},
	}})
	expect.Equal(t, "Refresh calls", len(s.got("Refresh")), 1)
	expect.Equal(t, "requests", append(s.got("NodeGroupTargetSize"), s.got("NodeGroupNodes")...), []message{"\x0a\x01g", "\x0a\x01g"})
}

func TestReadTakesRepliesAboveFourMiB(t *testing.T) {
	one := empty.text(1, empty.text(1, message(strings.Repeat("x", 1024))))
	s := serve(t, handlers{"NodeGroupTargetSize": reply(empty), "NodeGroupNodes": reply(message(strings.Repeat(string(one), 5000)))})
	got, err := s.connect(t).Read(t.Context(), "g")
	expect.NoError(t, err)
	expect.Equal(t, "instances", len(got.Instances), 5000)
}

func TestOneBadGroupSpoilsNoOther(t *testing.T) {
	group := func(id message, low, high int64) message {
		return empty.text(1, empty.text(1, id).number(2, low).number(3, high))
	}
	templates := handlers{
		"a-hangs": hang, "broken": fail(codes.Unknown), "plain": fail(codes.Unimplemented),
		"paused": reply(empty.text(1, node(provider.ModeLabel, "paused"))),
		"pinned": reply(empty.text(2, node(provider.ShardLabel, "blue"))),
	}
	s := serve(t, handlers{
		"NodeGroups": reply(group("pinned", 1, 5) + group("a-hangs", 0, 1) + group("broken", 0, 1) + group("plain", 0, 2) +
			group("paused", 0, 3) + group("plain", 0, 2) + group("", 0, 1) + group("upside-down", 2, 1)),
		"NodeGroupTemplateNodeInfo": func(ctx context.Context, request message) (message, error) {
			return templates[string(request.field(1))](ctx, request)
		},
	})
	groups, err := connect(t, "address: "+s.address+"\ngrpc_timeout: 2s", defaults).Groups(t.Context())
	expect.NoError(t, err)
	var (
		good            []provider.Group
		bad, unlabelled []string
	)
	for _, g := range groups {
		switch {
		case g.Err != nil:
			bad = append(bad, g.ID)
		case g.LabelErr != nil:
			unlabelled = append(unlabelled, g.ID)
		default:
			good = append(good, g)
		}
	}
	expect.Equal(t, "bad groups", bad, []string{"upside-down"})
	expect.Equal(t, "usable groups whose labels are not known", unlabelled, []string{"a-hangs", "broken"})
	expect.Equal(t, "good groups", good, []provider.Group{{ID: "paused", Max: 3, Mode: "paused"}, {ID: "pinned", Min: 1, Max: 5, Pin: "blue"}, {ID: "plain", Max: 2}})
}
