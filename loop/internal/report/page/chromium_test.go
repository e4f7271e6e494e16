//go:build browser

package page

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// answerTime only keeps a broken test from hanging.
const answerTime = time.Minute

// chromium is the one browser of all tests. It speaks the DevTools protocol over two pipes, as JSON messages that end in a zero byte.
type chromium struct {
	commands, answers *os.File
	reader            *bufio.Reader
	lastID            int
	// complaints has what pages have logged or thrown.
	complaints []string
}

var browser *chromium

func TestMain(m *testing.M) {
	stop, err := startChromium()
	if err != nil {
		fmt.Fprintln(os.Stderr, "these tests need chromium on PATH:", err)
		os.Exit(1)
	}
	defer stop()
	m.Run()
}

func startChromium() (stop func(), err error) {
	profile, err := os.MkdirTemp("", "page-test")
	theirCommands, commands, commandsErr := os.Pipe()
	answers, theirAnswers, answersErr := os.Pipe()
	if err := errors.Join(err, commandsErr, answersErr); err != nil {
		return nil, err
	}
	defer theirCommands.Close()
	defer theirAnswers.Close()
	process := exec.Command("chromium", "--headless", "--disable-gpu", "--no-first-run", "--user-data-dir="+profile,
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-smooth-scrolling", "--remote-debugging-pipe")
	if os.Geteuid() == 0 {
		process.Args = append(process.Args, "--no-sandbox") // Chromium will not start as root otherwise.
	}
	process.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	browser = &chromium{commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	return func() {
		commands.Close() // Chromium exits when its pipe ends.
		_ = process.Wait()
		_ = os.RemoveAll(profile)
	}, process.Start()
}

type params map[string]any

// tab is a page in the browser.
type tab struct {
	t       *testing.T
	session string
}

// call sends a command, and decodes its result unless that is nil.
func (p *tab) call(method string, with params, result any) {
	p.t.Helper()
	browser.lastID++
	command := params{"id": browser.lastID, "method": method, "params": with}
	if p.session != "" {
		command["sessionId"] = p.session
	}
	_, err := browser.commands.Write(append(expect.Must(json.Marshal(command)), 0))
	expect.NoError(p.t, errors.Join(err, browser.answers.SetReadDeadline(time.Now().Add(answerTime))))
	for {
		text, err := browser.reader.ReadBytes(0)
		expect.NoError(p.t, err)
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		expect.NoError(p.t, json.Unmarshal(text[:len(text)-1], &message))
		switch {
		case message.Method == "Runtime.exceptionThrown" || message.Method == "Log.entryAdded":
			browser.complaints = append(browser.complaints, string(message.Params))
		case message.ID != browser.lastID:
		case message.Error != nil:
			p.t.Fatalf("%s: %s", method, message.Error)
		case result == nil:
			return
		default:
			expect.NoError(p.t, json.Unmarshal(message.Result, result))
			return
		}
	}
}

// newTab opens a URL at a width in pixels. The test fails if the page logs or throws anything.
// The page counts as hidden, so that its own updates do not race with the test's.
func newTab(t *testing.T, url string, width int) *tab {
	t.Helper()
	root := &tab{t: t}
	var opened struct{ TargetID, SessionID string }
	root.call("Target.createTarget", params{"url": "about:blank"}, &opened)
	root.call("Target.attachToTarget", params{"targetId": opened.TargetID, "flatten": true}, &opened)
	p := &tab{t: t, session: opened.SessionID}
	t.Cleanup(func() {
		root.call("Target.closeTarget", params{"targetId": opened.TargetID}, nil)
		for _, complaint := range browser.complaints {
			t.Errorf("the page complains: %s", complaint)
		}
		browser.complaints = nil
	})
	p.call("Runtime.enable", params{}, nil)
	p.call("Log.enable", params{}, nil)
	p.call("Page.enable", params{}, nil)
	p.call("Page.addScriptToEvaluateOnNewDocument", params{"source": `Object.defineProperty(document, "hidden", {value: true, writable: true})`}, nil)
	p.resize(width)
	p.call("Page.navigate", params{"url": url}, nil)
	p.await(`typeof refresh === "function" && document.readyState === "complete"`)
	return p
}

func (p *tab) resize(width int) {
	p.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": 860, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// run evaluates JavaScript, waits for it if it is a promise, and returns its value as text.
func (p *tab) run(script string) string {
	p.t.Helper()
	var answer struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	p.call("Runtime.evaluate", params{"expression": script, "awaitPromise": true, "returnByValue": true}, &answer)
	if answer.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", script, answer.ExceptionDetails)
	}
	return fmt.Sprint(answer.Result.Value)
}

func (p *tab) await(condition string) {
	p.t.Helper()
	for start := time.Now(); p.run(condition) != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > answerTime {
			p.t.Fatalf("never true: %s", condition)
		}
	}
}

// press takes a key's name and its Windows virtual key code, by which the browser scrolls and moves the focus.
func (p *tab) press(key string, code int) {
	for _, event := range []string{"keyDown", "keyUp"} {
		p.call("Input.dispatchKeyEvent", params{"type": event, "key": key, "windowsVirtualKeyCode": code}, nil)
	}
}

// photograph leaves a picture in the folder SCREENSHOTS, if that is set.
func (p *tab) photograph(name string) {
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		var picture struct{ Data []byte }
		p.call("Page.captureScreenshot", params{}, &picture)
		expect.NoError(p.t, os.WriteFile(filepath.Join(folder, name+".png"), picture.Data, 0o600))
	}
}
