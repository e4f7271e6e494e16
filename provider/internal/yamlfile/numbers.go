package yamlfile

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Number is a field that people write in more ways than YAML reads as a number, such as "0.5" or 50%.
type Number struct {
	// Path has the keys from the top down, joined by dots. A * stands for each item of a list.
	Path  string
	Parse func(text string) (float64, error)
}

// convert returns value with each field at path replaced by its number. The keys and indexes in at lead to value.
func (n Number) convert(value any, path, at []string, text []byte) (any, error) {
	if len(path) == 0 && value != nil {
		written := fmt.Sprint(value)
		number, err := n.Parse(written)
		if err != nil {
			return nil, fmt.Errorf("%s is %.40q: %w", placeOf(at, text), written, err)
		}
		return number, nil
	}
	var err error
	switch parent := value.(type) {
	case []any:
		for i := 0; i < len(parent) && path[0] == "*" && err == nil; i++ {
			parent[i], err = n.convert(parent[i], path[1:], append(at, strconv.Itoa(i)), text)
		}
	case map[any]any:
		if child, present := parent[path[0]]; present {
			parent[path[0]], err = n.convert(child, path[1:], append(at, path[0]), text)
		}
	}
	return value, err
}

// placeOf names a field and its line. For one that is merged in with <<, that is the line of its mapping.
func placeOf(at []string, text []byte) string {
	node := &yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); node.Kind != yaml.MappingNode; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			break
		}
		node = document.Content[0]
	}
	var name string
	for _, step := range at {
		if index, err := strconv.Atoi(step); err == nil {
			name += "[" + step + "]"
			if node.Kind == yaml.SequenceNode && index < len(node.Content) {
				node = node.Content[index]
			}
			continue
		}
		name += "." + step
		for i := 0; i+1 < len(node.Content); i += 2 {
			if node.Content[i].Value == step {
				node = node.Content[i+1]
				break
			}
		}
	}
	return fmt.Sprintf("line %d: %s", node.Line, strings.TrimPrefix(name, "."))
}
