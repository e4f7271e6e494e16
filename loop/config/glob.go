package config

import (
	"errors"
	"path"
	"strings"
)

// flat is text whose slashes are hidden from path.Match, where wildcards would stop at them.
type flat string

func flatten(text string) flat { return flat(strings.ReplaceAll(text, "/", "\x00")) }

// glob is a valid shell pattern. Most IDs already differ from it in its literal prefix.
type glob struct{ prefix, rest string }

func compileGlob(text string) (glob, error) {
	if strings.ContainsAny(text, "{}|()") || strings.HasPrefix(text, "^") || strings.HasSuffix(text, "$") {
		return glob{}, errors.New("the only wildcards are *, ? and [a-z]; give each alternative a rule of its own")
	}
	pattern := strings.ReplaceAll(string(flatten(text)), "[!", "[^")
	if _, err := path.Match(pattern, ""); err != nil {
		return glob{}, errors.New(`a [ ] is unclosed or malformed, or a \ escapes nothing`)
	}
	if wild := strings.IndexAny(pattern, `*?[\`); wild >= 0 {
		return glob{pattern[:wild], pattern[wild:]}, nil
	}
	return glob{prefix: pattern}, nil
}

func (g glob) matches(name flat) bool {
	rest, matched := strings.CutPrefix(string(name), g.prefix)
	if matched {
		matched, _ = path.Match(g.rest, rest)
	}
	return matched
}
