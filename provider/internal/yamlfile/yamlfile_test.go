package yamlfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/provider/internal/yamlfile"
)

type settings struct {
	Name string `json:"name"`
	Size int    `json:"size"`
	Fast bool   `json:"fast"`
}

func read(t *testing.T, text string) (settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return yamlfile.Read[settings](path)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name: a\nsize: 2\nfast: true\n"
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"JSON":            "{\n\t\"name\": \"a\",\n\t\"size\": 2,\n\t\"fast\": true\n}",
		"capitals":        "Name: a\nsize: 2\nfast: True",
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n",
	} {
		if got, err := read(t, text); err != nil || got != (settings{"a", 2, true}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadFilesGetOneClearLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                 "the file is empty",
		"name: a\n---\nsize: 2\n":     "more than one YAML document",
		"nick: a\n":                   `unknown field "nick"`,
		"name: a\nname: b\n":          `line 2: key "name" already set`,
		"name: 1.10\n":                "name: expected text (in quotes, or a time with its unit), found number",
		"size: 20%\n":                 "size: expected a whole number, found string",
		"name:a\n":                    `f.yaml: expected "key: value" lines, found string`,
		"name: a\n\tsize: 2\n":        "line 2",
		strings.Repeat("#", 1<<20+10): "larger than 1 MiB",
	} {
		_, err := read(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "f.yaml: ") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.30q: got %v, want one line with the file and %q", text, err, want)
		}
	}
}
