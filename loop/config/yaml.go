package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardscaler/shardscaler/internal/suggest"
)

// Aliases can make a small text enormous or endless, so the limits apply to what they expand to.
const (
	maxValues     = 100_000
	maxMergeDepth = 16
	maxTextLength = 512
)

// value is a place in a YAML document. Reading one never fails: the document
// keeps the first fault, and everything is empty from then on.
type value struct {
	node *yaml.Node
	path string
	*reading
}

type reading struct {
	err    error
	values int
}

type entry struct {
	key string
	value
}

// keys says how to read each key that a mapping may have.
type keys map[string]func(value)

// documents returns the roots of the documents that are not empty.
func documents(text []byte) ([]value, error) {
	if bare := bytes.TrimPrefix(text, []byte("\ufeff")); json.Valid(bare) { // The YAML library lacks JSON's escaped slash.
		text = []byte(strings.NewReplacer(`\\`, `\\`, `\/`, `/`).Replace(string(bare)))
	}
	var roots []value
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, syntaxError(err)
		}
		if root := (value{node: document.Content[0], reading: &reading{}}); !root.empty() {
			roots = append(roots, root)
		}
	}
}

func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "unknown anchor"), strings.Contains(message, "alphabetic or numeric"):
		message += " (a value that starts with * needs quotes)"
	case strings.Contains(message, "cannot start any token"):
		message += " (indent with spaces, and quote a value that starts with @ or %)"
	}
	return fmt.Errorf("invalid YAML: %s", message)
}

func (v value) failf(format string, args ...any) {
	if v.err != nil {
		return
	}
	place := fmt.Sprintf("line %d", v.node.Line)
	if v.path != "" {
		place += ": " + v.path
	}
	v.err = fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
}

func (v value) check(err error) {
	if err != nil {
		v.failf("%v", err)
	}
}

func (v value) empty() bool { return v.node.ShortTag() == "!!null" }

func (v value) child(node *yaml.Node, path string) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if v.values++; v.values > maxValues {
		v.failf("more than %d values, counting those that aliases repeat", maxValues)
	}
	return value{node, path, v.reading}
}

func (v value) is(kind yaml.Kind, expected string) bool {
	if v.node.Kind != kind {
		found := map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list", yaml.ScalarNode: fmt.Sprintf("%.40q", v.node.Value)}
		v.failf("expected %s, found %s", expected, found[v.node.Kind])
	}
	return v.err == nil
}

// text returns a scalar as it was typed, so that quotes never matter and 1.10 stays 1.10.
func (v value) text() string {
	if v.empty() || !v.is(yaml.ScalarNode, "a single value") {
		return ""
	}
	if tag := v.node.ShortTag(); !strings.HasPrefix(tag, "!!") {
		v.failf("a value that starts with ! needs quotes")
	}
	if len(v.node.Value) > maxTextLength {
		v.failf("longer than %d characters", maxTextLength)
		return ""
	}
	return strings.TrimSpace(v.node.Value)
}

// list reads each item of a sequence.
func list[T any](v value, limit int, read func(value) T) []T {
	if !v.is(yaml.SequenceNode, "a list") {
		return nil
	}
	if len(v.node.Content) > limit {
		v.failf("%d entries, but the limit is %d", len(v.node.Content), limit)
	}
	var items []T
	for i := 0; i < len(v.node.Content) && v.err == nil; i++ {
		items = append(items, read(v.child(v.node.Content[i], fmt.Sprintf("%s[%d]", v.path, i))))
	}
	return items
}

// entries returns a mapping's own entries in order, and then those that it merges with <<.
func (v value) entries() []entry { return v.entriesAt(0) }

func (v value) entriesAt(depth int) []entry {
	if depth > maxMergeDepth {
		v.failf("<< is nested more than %d deep", maxMergeDepth)
	}
	if v.empty() || !v.is(yaml.MappingNode, `"key: value" pairs`) {
		return nil
	}
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child(pair[0], v.path)
		name := key.text()
		if line, repeated := lines[name]; repeated {
			key.failf("duplicate key %q, first on line %d", name, line)
		}
		lines[name] = key.node.Line
		if key.node.ShortTag() == "!!merge" {
			merged = v.child(pair[1], v.path).merged(depth + 1)
		} else {
			own = append(own, entry{name, v.child(pair[1], v.pathTo(name))})
		}
		if v.err != nil {
			return nil
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.key]; !overridden {
			own, lines[e.key] = append(own, e), e.node.Line
		}
	}
	return own
}

func (v value) merged(depth int) []entry {
	if v.node.Kind != yaml.SequenceNode {
		return v.entriesAt(depth)
	}
	return slices.Concat(list(v, maxValues, func(item value) []entry { return item.entriesAt(depth) })...)
}

func (v value) pathTo(key string) string {
	quoted := strconv.Quote(key) // Keeps a line break out of the message.
	return strings.TrimPrefix(v.path+"."+quoted[1:len(quoted)-1], ".")
}

// fields reads a mapping with fixed keys, and returns which of them have a value.
func (v value) fields(known keys, required ...string) map[string]bool {
	given := map[string]bool{}
	for _, e := range v.entries() {
		if read := known[e.key]; read == nil {
			v.unknown(e.key, slices.Sorted(maps.Keys(known)))
		} else if !e.empty() {
			given[e.key] = true
			read(e.value)
		}
	}
	for _, key := range required {
		if !given[key] {
			v.failf("%s is required", key)
		}
	}
	return given
}

// unknown reports a key at its own line, which is not its value's if that is a block.
func (v value) unknown(key string, known []string) {
	at := value{v.node, v.pathTo(key), v.reading}
	for pair := range slices.Chunk(v.node.Content, 2) {
		if pair[0].Value == key {
			at.node = pair[0]
		}
	}
	if meant := suggest.Nearest(key, known); meant != "" {
		at.failf("unknown key; the nearest known one is %q", meant)
	} else {
		at.failf("unknown key; the known ones here are %s", strings.Join(known, ", "))
	}
}
