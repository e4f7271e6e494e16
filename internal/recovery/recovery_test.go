package recovery

import (
	"errors"
	"io"
	"testing"
)

func TestAResultAndAnErrorPassThrough(t *testing.T) {
	if got, err := Get(func() (int, error) { return 3, io.EOF }); got != 3 || !errors.Is(err, io.EOF) {
		t.Errorf("got %d and %v, want 3 and EOF", got, err)
	}
	if err := Do(func() error { return nil }); err != nil {
		t.Errorf("got %v, want no error", err)
	}
}

func TestAPanicBecomesAnErrorWithoutItsStack(t *testing.T) {
	_, fromGet := Get(func() (int, error) { panic("broken") })
	for _, err := range []error{fromGet, Do(func() error { panic("broken") })} {
		if err == nil || err.Error() != "panic: broken" {
			t.Errorf("got %v, want the panic's value alone", err)
		}
	}
}
