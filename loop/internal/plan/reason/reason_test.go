package reason

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/simulator"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// definedIn returns what the pattern captures in a source file.
func definedIn(t *testing.T, path, pattern string) (codes []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, path), -1) {
		codes = append(codes, match[1])
	}
	if len(codes) == 0 {
		t.Fatalf("%s defines no codes", path)
	}
	return codes
}

func TestEveryCodeIsInTheManual(t *testing.T) {
	const definition = `= Reason\{\s*"(\w+)"`
	codes := slices.Concat(definedIn(t, "scaleup.go", definition), definedIn(t, "scaledown.go", definition), definedIn(t, "surge.go", definition))
	for refusal := range refusalMessages {
		codes = append(codes, OfRefusal(refusal).Code)
	}
	// The first two are shown as their pod's reason, and only a running drain meets the others.
	neverShown := []string{PodBlocks.Code, NoDestination.Code, ReplacementUntried.Code, ReplacementRefused.Code,
		SurgeElsewhere.Code, SurgeRefused.Code, ExtraPodMissing.Code, ExtraPodUnready.Code}
	manual := read(t, "../../../../docs/reference/commands.md")
	for _, code := range codes {
		if !slices.Contains(neverShown, code) && !strings.Contains(manual, "`"+code+"`") {
			t.Errorf("docs/reference/commands.md lacks the reason %s", code)
		}
	}
}

func TestEveryRefusalHasAMessage(t *testing.T) {
	for _, code := range definedIn(t, "../../../../simulator/check.go", `Refusal = "(.+)"`) {
		if OfRefusal(simulator.Refusal(code)).Message == "" {
			t.Errorf("%s has no message", code)
		}
	}
	if got := OfRefusal(""); got != None {
		t.Errorf("without a refusal, got %#v", got)
	}
}
