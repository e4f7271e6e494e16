package podcodec

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// mask selects some fields of a message, which may be a Go struct or encoded.
type mask struct {
	// byNumber is indexed by protobuf field number. Its entry is nil for a field that is dropped.
	byNumber []*keptField
	// dropped has the struct indexes of those fields.
	dropped []int
	// essential, if set, is the field without which the message is dropped.
	essential *keptField
}

type keptField struct {
	index int
	// mask is nil if the field is kept whole.
	mask *mask
}

// newMask keeps what any of the selections names. It panics if that is not a field of the struct.
func newMask(message reflect.Type, selections ...fields) *mask {
	parts := map[string][]fields{}
	for _, selection := range selections {
		for name, part := range selection {
			parts[name] = append(parts[name], part)
		}
	}
	m := &mask{}
	for field := range message.Fields() {
		if parts[field.Name] == nil && field.Tag.Get("protobuf") != "" {
			m.dropped = append(m.dropped, field.Index[0])
		}
	}
	for name, selected := range parts {
		field, number := protobufField(message, name)
		kept := &keptField{index: field.Index[0]}
		if selected[0] != nil {
			kept.mask = newMask(elementType(field.Type), selected...)
		}
		if name == essentialFields[message] {
			m.essential = kept
		}
		for len(m.byNumber) <= int(number) {
			m.byNumber = append(m.byNumber, nil)
		}
		m.byNumber[number] = kept
	}
	return m
}

// protobufField takes the number from a tag such as `protobuf:"bytes,2,opt,name=spec"`.
func protobufField(message reflect.Type, name string) (reflect.StructField, protowire.Number) {
	field, _ := message.FieldByName(name)
	_, rest, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
	digits, _, _ := strings.Cut(rest, ",")
	number, err := strconv.Atoi(digits)
	if err != nil {
		panic(fmt.Sprintf("%s has no protobuf field %s", message, name))
	}
	return field, protowire.Number(number)
}

func elementType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice {
		return t.Elem()
	}
	return t
}

// appendTrimmed appends the kept fields of an encoded message. It appends nothing if the essential one is missing.
func (m *mask) appendTrimmed(out, message []byte) ([]byte, error) {
	start, complete := len(out), m.essential == nil
	for len(message) > 0 {
		field, err := firstField(message)
		if err != nil {
			return nil, err
		}
		message = message[len(field.encoded):]
		if int(field.number) >= len(m.byNumber) || m.byNumber[field.number] == nil {
			continue
		}
		kept, before := m.byNumber[field.number], len(out)
		if kept.mask == nil {
			out = append(out, field.encoded...)
		} else if out, err = kept.mask.appendField(out, field); err != nil {
			return nil, err
		}
		complete = complete || kept == m.essential && len(out) > before
	}
	if !complete {
		return out[:start], nil
	}
	return out, nil
}

// appendField appends what is left of a field that holds a message, unless that is nothing.
func (m *mask) appendField(out []byte, field wireField) ([]byte, error) {
	start := len(out)
	out, err := m.appendTrimmed(out, field.content)
	if err != nil || len(out) == start {
		return out, err
	}
	header := protowire.AppendTag(make([]byte, 0, 16), field.number, protowire.BytesType)
	header = protowire.AppendVarint(header, uint64(len(out)-start))
	return slices.Insert(out, start, header...), nil
}

// trimStruct is appendTrimmed for a decoded message, which it changes in place. It reports whether the message is kept.
func (m *mask) trimStruct(message reflect.Value) bool {
	for _, index := range m.dropped {
		message.Field(index).SetZero()
	}
	for _, kept := range m.byNumber {
		if kept == nil || kept.mask == nil {
			continue
		}
		if field := message.Field(kept.index); field.Kind() == reflect.Slice {
			kept.mask.trimList(field)
		} else {
			kept.mask.trimStruct(field)
		}
	}
	return m.essential == nil || !message.Field(m.essential.index).IsZero()
}

func (m *mask) trimList(list reflect.Value) {
	kept := reflect.Zero(list.Type())
	for i := range list.Len() {
		if m.trimStruct(list.Index(i)) {
			kept = reflect.Append(kept, list.Index(i))
		}
	}
	list.Set(kept)
}
