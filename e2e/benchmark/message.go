package main

import (
	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protobuf message. So few fields of etcd's and of externalgrpc's are needed that no code is generated.
type message []byte

func (m message) withBytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withText(field protowire.Number, value string) message {
	return m.withBytes(field, []byte(value))
}

func (m message) withNumber(field protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

// value returns the encoding of a field without its tag, or nil.
func (m message) value(field protowire.Number) []byte {
	for {
		number, _, length := protowire.ConsumeField(m)
		if length < 0 {
			return nil
		}
		if number == field {
			return m[protowire.SizeTag(number):length]
		}
		m = m[length:]
	}
}

func (m message) bytes(field protowire.Number) message {
	content, _ := protowire.ConsumeBytes(m.value(field))
	return content
}

func (m message) number(field protowire.Number) int {
	value, _ := protowire.ConsumeVarint(m.value(field))
	return int(value)
}

// messageCodec makes gRPC send and receive a *message.
type messageCodec struct{}

func (messageCodec) Name() string { return "proto" }

func (messageCodec) Marshal(value any) ([]byte, error) { return *value.(*message), nil }

func (messageCodec) Unmarshal(data []byte, value any) error {
	*value.(*message) = append(message(nil), data...)
	return nil
}
