package externalgrpc

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

var defaults = provider.Options{
	ScaleDownUtilizationThreshold: new(0.5), ScaleDownGPUUtilizationThreshold: new(0.6),
	IgnoreDaemonSetsUtilization: new(true),
	ScaleDownUnneededTime:       minutes(10), ScaleDownUnreadyTime: minutes(20), MaxNodeProvisionTime: minutes(15),
}

func minutes(n time.Duration) *metav1.Duration { return &metav1.Duration{Duration: n * time.Minute} }

// node encodes a core/v1 Node with one label.
func node(key, value message) message {
	return empty.text(1, empty.text(1, "template").text(11, empty.text(1, key).text(2, value)))
}

func TestDescribeWithBothGenerations(t *testing.T) {
	for name, generation := range map[string]struct {
		template, start, unneeded protowire.Number
		minute                    int64
	}{
		"before 1.35": {template: 1, start: 2, unneeded: 3, minute: 60e9},
		"since 1.35":  {template: 2, start: 4, unneeded: 8, minute: 60},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, handlers{
				"GPULabel":                  reply(empty.text(1, "accelerator")),
				"NodeGroupTemplateNodeInfo": reply(empty.text(generation.template, node("pool", "a"))),
				"NodeGroupGetOptions": func(_ context.Context, request message) (message, error) {
					sent, unready, provision := request.field(2), generation.unneeded+1, generation.unneeded+2
					return empty.text(1, empty.double(1, 0.7).double(2, 0.6).number(6, 1).number(7, 1).
						text(generation.unneeded, empty.number(1, 3*generation.minute)).
						text(unready, sent.field(unready)).text(provision, sent.field(provision))), nil
				},
				"PricingNodePrice": func(_ context.Context, request message) (message, error) {
					start, _ := protowire.ConsumeVarint([]byte(request.field(generation.start).field(1)))
					end, _ := protowire.ConsumeVarint([]byte(request.field(generation.start + 1).field(1)))
					return empty.double(1, float64(end-start)/3600*0.25), nil
				},
			})
			p := connect(t, "address: "+s.address, defaults)
			for range 2 {
				got, err := p.Describe(t.Context(), "g")
				expect.NoError(t, err)
				expect.Equal(t, "description", got, provider.Description{
					Template: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "template", Labels: map[string]string{"pool": "a"}}},
					Options:  provider.Options{ScaleDownUtilizationThreshold: new(0.7), ZeroOrMaxNodeScaling: new(true), ScaleDownUnneededTime: minutes(3)},
					GPULabel: "accelerator", HourlyPrice: 0.25,
				})
			}
			expect.Equal(t, "GPULabel calls", len(s.got("GPULabel")), 1)
			expect.Equal(t, "template request", s.got("NodeGroupTemplateNodeInfo")[0], empty.text(1, "g"))
			expect.Equal(t, "priced node", s.got("PricingNodePrice")[0].field(1), empty.text(2, "template").text(3, empty.text(1, "pool").text(2, "a")))
			expect.Equal(t, "options request", s.got("NodeGroupGetOptions")[0], empty.text(1, "g").text(2, empty.double(1, 0.5).double(2, 0.6).
				text(3, empty.number(1, 600e9)).text(4, empty.number(1, 1200e9)).text(5, empty.number(1, 900e9)).number(7, 1).
				text(8, empty.number(1, 600)).text(9, empty.number(1, 1200)).text(10, empty.number(1, 900))))
		})
	}
}

func TestOptionsThatAreZeroOrMissing(t *testing.T) {
	same := empty.double(1, 0.5).double(2, 0.6).number(7, 1)
	for name, test := range map[string]struct {
		reply message
		want  provider.Options
	}{
		"no options":          {empty, provider.Options{}},
		"no durations":        {empty.text(1, same), provider.Options{}},
		"a stated zero":       {empty.text(1, same.text(8, empty)), provider.Options{ScaleDownUnneededTime: minutes(0)}},
		"a stated old zero":   {empty.text(1, same.text(4, empty)), provider.Options{ScaleDownUnreadyTime: minutes(0)}},
		"zero beside a value": {empty.text(1, same.text(3, empty.number(1, 60e9)).text(8, empty)), provider.Options{ScaleDownUnneededTime: minutes(1)}},
		"no time to come":     {empty.text(1, same.text(10, empty)), provider.Options{}},
		"only the old form changed": {
			empty.text(1, same.text(3, empty.number(1, 60e9)).text(8, empty.number(1, 600))), provider.Options{ScaleDownUnneededTime: minutes(1)},
		},
		"only the new form changed": {
			empty.text(1, same.text(3, empty.number(1, 600e9)).text(8, empty.number(1, 60))), provider.Options{ScaleDownUnneededTime: minutes(1)},
		},
		"all replaced": {empty.text(1, empty), provider.Options{
			ScaleDownUtilizationThreshold: new(0.0), ScaleDownGPUUtilizationThreshold: new(0.0), IgnoreDaemonSetsUtilization: new(false),
		}},
	} {
		s := serve(t, handlers{"NodeGroupGetOptions": reply(test.reply)})
		got, err := connect(t, "address: "+s.address, defaults).Describe(t.Context(), "g")
		expect.NoError(t, err)
		expect.Equal(t, name, got, provider.Description{Options: test.want})
	}
}

func TestAFailedPartOfADescriptionCostsNoOther(t *testing.T) {
	const template, options = "NodeGroupTemplateNodeInfo", "NodeGroupGetOptions"
	plainError := func(text string) handler {
		return func(context.Context, message) (message, error) { return "", errors.New(text) }
	}
	type parts struct {
		Template, Options, Warning bool
		Unread                     provider.ReadFailures
	}
	noTemplate := parts{Options: true, Warning: true, Unread: provider.ReadFailures{HourlyPrice: true}}
	noOptions := parts{Template: true, Warning: true, Unread: provider.ReadFailures{Options: true}}
	noPrice := parts{Template: true, Options: true, Unread: provider.ReadFailures{HourlyPrice: true}}
	for name, test := range map[string]struct {
		method  string
		handler handler
		want    parts
	}{
		"template fails":    {template, fail(codes.Unknown), noTemplate},
		"template hangs":    {template, hang, noTemplate},
		"template garbled":  {template, reply(empty.text(2, "{not protobuf")), noTemplate},
		"no template":       {template, plainError("Not implemented"), parts{Options: true}},
		"options fail":      {options, fail(codes.Internal), noOptions},
		"NaN threshold":     {options, reply(empty.text(1, empty.double(1, math.NaN()))), noOptions},
		"negative duration": {options, reply(empty.text(1, empty.text(8, empty.number(1, -1)))), noOptions},
		"no options":        {options, plainError("GetOptions not implemented"), parts{Template: true}},
		"GPU label fails":   {"GPULabel", fail(codes.Unknown), parts{Template: true, Options: true, Unread: provider.ReadFailures{GPULabel: true}}},
		"price fails":       {"PricingNodePrice", fail(codes.Unknown), noPrice},
		"infinite price":    {"PricingNodePrice", reply(empty.double(1, math.Inf(1))), noPrice},
	} {
		methods := handlers{template: reply(empty.text(2, node("pool", "a"))), options: reply(empty.text(1, empty.number(6, 1)))}
		methods[test.method] = test.handler
		got, err := connect(t, "address: "+serve(t, methods).address+"\ngrpc_timeout: 2s", defaults).Describe(t.Context(), "g")
		expect.NoError(t, err)
		expect.Equal(t, name, parts{got.Template != nil, got.Options.ZeroOrMaxNodeScaling != nil, got.Warning != nil, got.ReadFailures}, test.want)
		expect.Equal(t, name+": price", got.HourlyPrice, 0)
	}
}

func TestCallsThatAreNotImplementedAreLeftOutForAMinute(t *testing.T) {
	s := serve(t, handlers{"NodeGroupTemplateNodeInfo": reply(empty.text(2, node("pool", "a")))})
	p, clock := s.connect(t), clocktesting.NewFakeClock(time.Now())
	p.declined = cache.NewExpiringWithClock(clock)
	for _, step := range []struct {
		after time.Duration
		group string
		calls int
	}{{0, "g", 1}, {declinedFor / 2, "g", 1}, {0, "other", 2}, {declinedFor, "g", 3}} {
		clock.Step(step.after)
		got, err := p.Describe(t.Context(), step.group)
		expect.NoError(t, errors.Join(err, got.Warning))
		expect.Equal(t, "calls for options", len(s.got("NodeGroupGetOptions")), step.calls)
		expect.Equal(t, "calls for a price", len(s.got("PricingNodePrice")), step.calls)
	}
}

func TestAServerThatIsAwayGivesNoDescription(t *testing.T) {
	s := serve(t, handlers{"NodeGroupTemplateNodeInfo": fail(codes.Unavailable), "NodeGroupGetOptions": fail(codes.Unavailable)})
	if got, err := s.connect(t).Describe(t.Context(), "g"); err == nil {
		t.Errorf("got %+v, want an error", got)
	}
}
