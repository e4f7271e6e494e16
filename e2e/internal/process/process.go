// Package process runs programs that cannot outlive the test binary, however it ends.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// logTailBytes bounds what one process adds to a failed test's output.
const logTailBytes = 64 << 10

// Process is a running or finished program.
type Process struct {
	command *exec.Cmd
	logFile string
	done    chan struct{}
}

// Start runs command with its output going to logFile.
func Start(command *exec.Cmd, logFile string) (*Process, error) {
	watchdog, err := startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.group}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{command: command, logFile: logFile, done: make(chan struct{})}
	go func() {
		_ = command.Wait() // State reports the outcome.
		close(p.done)
	}()
	return p, nil
}

// watchdog leads the process group of everything we start. It kills that group when its
// input closes, which the kernel does for us even after a panic, a timeout or SIGKILL.
type watchdog struct {
	group int
	input io.Closer // held so that the garbage collector does not close it
}

var startWatchdog = sync.OnceValues(func() (watchdog, error) {
	// An orphaned group with a stopped member gets SIGHUP, which the watchdog must survive.
	command := exec.Command("sh", "-c", "trap '' HUP; echo; read -r _; kill -KILL 0")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, command.Start()); err != nil {
		return watchdog{}, err
	}
	_, err := output.Read(make([]byte, 1)) // The trap is set.
	return watchdog{command.Process.Pid, input}, err
})

// PID returns the process's ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal, and fails if the process has ended.
func (p *Process) Signal(signal syscall.Signal) error {
	return p.command.Process.Signal(signal)
}

// Kill ends the process, even a stopped one, and waits for it.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL) // It may have ended already.
	<-p.done
}

// State says how the process ended, or is nil while it runs.
func (p *Process) State() *os.ProcessState {
	select {
	case <-p.done:
		return p.command.ProcessState
	default:
		return nil
	}
}

// Log returns all output so far.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// LogTail returns the log's path and its last lines, for a failure message.
func (p *Process) LogTail() string {
	log := p.Log()
	if len(log) > logTailBytes {
		_, log, _ = strings.Cut(log[len(log)-logTailBytes:], "\n")
		log = "[...]\n" + log
	}
	return p.logFile + ":\n" + log
}
