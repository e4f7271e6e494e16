package process

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
)

const crashInVariable = "PROCESS_TEST_CRASH_IN"

func TestMain(m *testing.M) {
	if dir := os.Getenv(crashInVariable); dir != "" {
		crashLeavingChildren(dir)
	}
	m.Run()
}

// crashLeavingChildren hands its standard output to a running child and a stopped one.
func crashLeavingChildren(dir string) {
	for _, signal := range []syscall.Signal{syscall.SIGCONT, syscall.SIGSTOP} {
		command := exec.Command("sh", "-c", "trap '' HUP; echo started; exec sleep 300")
		command.ExtraFiles = []*os.File{os.Stdout}
		child, err := Start(command, filepath.Join(dir, "log"))
		if err != nil {
			panic(err)
		}
		for child.Log() == "" {
			time.Sleep(10 * time.Millisecond)
		}
		if err := child.Signal(signal); err != nil {
			panic(err)
		}
	}
	panic(syscall.Kill(os.Getpid(), syscall.SIGKILL))
}

func TestChildrenDieWithAKilledTestBinary(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	command := exec.Command(os.Args[0])
	command.Env, command.Stdout = append(os.Environ(), crashInVariable+"="+t.TempDir()), writer
	if err := command.Run(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the test binary ended with %v, want it killed", err)
	}
	_ = writer.Close()
	if err := reader.SetReadDeadline(time.Now().Add(poll.Limit)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("a child still holds the pipe open: %v", err)
	}
}

func TestReportsExitCodeAndTheEndOfALongLog(t *testing.T) {
	p, err := Start(exec.Command("sh", "-c", "echo first; yes filler | head -n 20000; echo last >&2; exit 3"), filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	<-p.done
	if code := p.State().ExitCode(); code != 3 {
		t.Errorf("got exit code %d, want 3", code)
	}
	if tail := p.LogTail(); strings.Contains(tail, "first") || !strings.HasSuffix(tail, "filler\nlast\n") {
		t.Errorf("got a tail of %d bytes, want one without the first line and with the last", len(tail))
	}
}
