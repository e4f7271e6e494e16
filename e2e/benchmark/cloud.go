package main

import (
	"fmt"
	"net"
	"path"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	instancePrefix = "benchmark://"
	maxGroupSize   = 500
	// These are values of externalgrpc's InstanceState.
	instanceRunning, instanceCreating = 1, 2
)

// group is a node group. The nodes that it is asked for never start.
type group struct {
	pool, zone      string
	running, bought int
}

func (g group) id() string { return g.pool + "-" + g.zone }

func (g group) nodeName(number int) string { return fmt.Sprint(g.id(), ".", number) }

func (g group) encode() message { return message{}.withText(1, g.id()).withNumber(3, maxGroupSize) }

// cloud serves Cluster Autoscaler's externalgrpc protocol on loopback. The field numbers are those of its externalgrpc.proto.
type cloud struct {
	address string
	server  *grpc.Server

	mu     sync.Mutex
	groups []group
	byID   map[string]*group
}

func startCloud(groups []group) (*cloud, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &cloud{address: listener.Addr().String(), groups: groups, byID: map[string]*group{}}
	for i, g := range groups {
		c.byID[g.id()] = &groups[i]
	}
	c.server = grpc.NewServer(grpc.ForceServerCodec(messageCodec{}), grpc.UnknownServiceHandler(c.handle))
	go func() { _ = c.server.Serve(listener) }() // It ends with Stop.
	return c, nil
}

// bought counts the nodes that were requested for the probe pod, and for all others.
func (c *cloud) bought() (probe, others int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range c.groups {
		if g.pool == probePool {
			probe += g.bought
		} else {
			others += g.bought
		}
	}
	return probe, others
}

func (c *cloud) handle(_ any, stream grpc.ServerStream) error {
	var request message
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	method, _ := grpc.MethodFromServerStream(stream)
	reply, err := c.answer(path.Base(method), request)
	if err != nil {
		return err
	}
	return stream.SendMsg(&reply)
}

func (c *cloud) answer(method string, request message) (reply message, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch method {
	case "Refresh", "Cleanup", "GPULabel", "GetAvailableGPUTypes":
		return nil, nil
	case "NodeGroups":
		for _, g := range c.groups {
			reply = reply.withBytes(1, g.encode())
		}
		return reply, nil
	case "NodeGroupForNode":
		providerID := string(request.bytes(1).bytes(1))
		id, _, _ := strings.Cut(strings.TrimPrefix(providerID, instancePrefix), ".")
		if g := c.byID[id]; g != nil {
			return reply.withBytes(1, g.encode()), nil
		}
		return reply.withBytes(1, nil), nil
	case "NodeGroupIncreaseSize":
		return c.askGroup(request.bytes(2), func(g *group) (message, error) { return nil, g.grow(request.number(1)) })
	case "NodeGroupTargetSize":
		return c.askGroup(request.bytes(1), (*group).targetSize)
	case "NodeGroupNodes":
		return c.askGroup(request.bytes(1), (*group).instances)
	case "NodeGroupTemplateNodeInfo":
		return c.askGroup(request.bytes(1), (*group).template)
	}
	return nil, status.Error(codes.Unimplemented, method)
}

func (c *cloud) askGroup(id []byte, ask func(*group) (message, error)) (message, error) {
	g := c.byID[string(id)]
	if g == nil {
		return nil, status.Errorf(codes.NotFound, "there is no group %q", id)
	}
	return ask(g)
}

func (g *group) grow(delta int) error {
	if delta < 1 || delta > maxGroupSize-g.running-g.bought {
		return status.Errorf(codes.InvalidArgument, "group %s cannot grow by %d", g.id(), delta)
	}
	g.bought += delta
	return nil
}

func (g *group) targetSize() (message, error) {
	return message{}.withNumber(1, g.running+g.bought), nil
}

func (g *group) instances() (reply message, _ error) {
	for number := range g.running + g.bought {
		state := instanceRunning
		if number >= g.running {
			state = instanceCreating
		}
		instance := message{}.withText(1, instancePrefix+g.nodeName(number)).withBytes(2, message{}.withNumber(1, state))
		reply = reply.withBytes(1, instance)
	}
	return reply, nil
}

// template has the node both where servers before version 1.35 put it, and where later ones do.
func (g *group) template() (message, error) {
	node, err := newNode(*g, g.id()+".template").Marshal()
	return message{}.withBytes(1, node).withBytes(2, node), err
}
