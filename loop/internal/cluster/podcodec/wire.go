package podcodec

import (
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// wireField is one field of an encoded message. Its slices point into that message.
type wireField struct {
	number protowire.Number
	// encoded starts with the tag. content is that of a string or a message, and nil for a number.
	encoded, content []byte
}

func firstField(message []byte) (wireField, error) {
	number, kind, tagLength := protowire.ConsumeTag(message)
	if tagLength < 0 {
		return wireField{}, protowire.ParseError(tagLength)
	}
	var content []byte
	var length int
	if kind == protowire.BytesType {
		content, length = protowire.ConsumeBytes(message[tagLength:])
	} else {
		length = protowire.ConsumeFieldValue(number, kind, message[tagLength:])
	}
	if length < 0 {
		return wireField{}, protowire.ParseError(length)
	}
	return wireField{number, message[:tagLength+length], content}, nil
}

// eachField stops at the first error, whether of the message or of visit.
func eachField(message []byte, visit func(wireField) error) error {
	for len(message) > 0 {
		field, err := firstField(message)
		if err == nil {
			err = visit(field)
		}
		if err != nil {
			return err
		}
		message = message[len(field.encoded):]
	}
	return nil
}

// contentAt follows field numbers down through nested messages, without copying. It returns nil if there is no such field.
func contentAt(message []byte, path ...protowire.Number) ([]byte, error) {
	for _, number := range path {
		var content []byte
		err := eachField(message, func(field wireField) error {
			if field.number == number {
				content = field.content
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		message = content
	}
	return message, nil
}

func numberOf[Message any](name string) protowire.Number {
	_, number := protobufField(reflect.TypeFor[Message](), name)
	return number
}
