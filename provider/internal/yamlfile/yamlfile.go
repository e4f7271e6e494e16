// Package yamlfile reads the adapters' configuration files.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/provider/yamlhint"
)

const maxSize = 1 << 20

// Read decodes a file of one YAML or JSON document, refusing unknown and
// repeated keys. An error is one line that names the file.
func Read[T any](path string, numbers ...Number) (T, error) {
	var value T
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return value, err
	}
	document, err := toJSON(text, numbers)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&value)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %s", path, explain(err))
	}
	return value, nil
}

// toJSON converts the only document that is not empty.
func toJSON(text []byte, numbers []Number) ([]byte, error) {
	if len(text) > maxSize {
		return nil, errors.New("the file is larger than 1 MiB")
	}
	if err := yamlhint.CheckAliases(text); err != nil {
		return nil, err
	}
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	decoder.SetStrict(true)
	var only any
	for {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && only == nil:
			return nil, errors.New("the file is empty")
		case errors.Is(err, io.EOF):
			for _, number := range numbers {
				if _, err := number.convert(only, strings.Split(number.Path, "."), nil, text); err != nil {
					return nil, err
				}
			}
			clean, err := yamlv2.Marshal(only)
			if err != nil {
				return nil, err
			}
			return yaml.YAMLToJSON(clean)
		case err != nil:
			return nil, yamlhint.Explain(err, text)
		case document != nil && only != nil:
			return nil, errors.New("the file has more than one YAML document")
		case document != nil:
			only = document
		}
	}
}

// explain words a decoder's error for someone who wrote YAML, not Go.
func explain(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(strings.Join(strings.Fields(err.Error()), " "), "json: ")
	}
	want := map[reflect.Kind]string{
		reflect.String: "text (in quotes, or a time with its unit)", reflect.Bool: "true or false",
		reflect.Int: "a whole number", reflect.Float64: "a number", reflect.Slice: "a list",
	}[wrong.Type.Kind()]
	if want == "" {
		want = `"key: value" lines`
	}
	return strings.TrimPrefix(fmt.Sprintf("%s: expected %s, found %s", wrong.Field, want, wrong.Value), ": ")
}
