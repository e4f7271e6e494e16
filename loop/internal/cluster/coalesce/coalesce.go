// Package coalesce reads a busy connection in batches, as a network card coalesces its interrupts.
//
// To wake an idle process costs more than to take in one pod. So the kernel is told to wake the reader only for
// a whole batch, and a timer wakes it for the rest. What arrives on a quiet connection is read at once, and so is what follows it.
package coalesce

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/internal/wake"
)

const (
	// batchSize is far below HTTP/2's window, so the server never waits for the reader.
	batchSize = 512 << 10
	// After a Hurry, the delay is hurriedDelay for hurryFor, which outlasts the pauses within a burst of pods.
	hurriedDelay, hurryFor = 5 * time.Millisecond, 2 * time.Second
)

// Dialer makes TCP connections that are read in batches.
type Dialer struct {
	// Delay is the longest that bytes wait to be read.
	Delay time.Duration

	mu           sync.Mutex
	hurriedUntil time.Time
	// waiting has the connections that wait for a batch.
	waiting map[*net.TCPConn]bool
}

// DialContext connects with client-go's settings. The connection sets its own read deadlines, so its user must set none.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(batchReader{d, conn.(*net.TCPConn)}, batchSize)}, nil
}

// Hurry has what has arrived read now, and what follows in the next seconds with hardly a delay.
func (d *Dialer) Hurry() {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if now.After(d.hurriedUntil) {
		for conn := range d.waiting {
			_ = conn.SetReadDeadline(now) // It fails only for a closed connection.
		}
	}
	d.hurriedUntil = now.Add(hurryFor)
}

// beginWait sets the deadline under the lock, so that it cannot undo a Hurry.
func (d *Dialer) beginWait(conn *net.TCPConn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	delay := wake.UntilTick(now, d.Delay)
	if now.Before(d.hurriedUntil) {
		delay = hurriedDelay
	}
	if d.waiting == nil {
		d.waiting = map[*net.TCPConn]bool{}
	}
	d.waiting[conn] = true
	_ = conn.SetReadDeadline(now.Add(delay))
}

func (d *Dialer) endWait(conn *net.TCPConn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.waiting, conn)
	_ = conn.SetReadDeadline(time.Time{})
}

type batchReader struct {
	dialer *Dialer
	conn   *net.TCPConn
}

// Read returns what has arrived. If that is nothing, it waits for a batch, and after the delay for any byte.
func (r batchReader) Read(buffer []byte) (int, error) {
	setLowWater(r.conn, batchSize)
	r.dialer.beginWait(r.conn)
	n, err := r.conn.Read(buffer)
	r.dialer.endWait(r.conn)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	setLowWater(r.conn, 1)
	began := time.Now()
	n, err = r.conn.Read(buffer)
	if time.Since(began) >= r.dialer.Delay {
		r.dialer.Hurry() // A new pod is soon followed by the scheduler's verdict on it.
	}
	return n, err
}

// bufferedConn takes a batch in one system call. TLS would make one for each record.
type bufferedConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c bufferedConn) Read(buffer []byte) (int, error) { return c.buffered.Read(buffer) }
