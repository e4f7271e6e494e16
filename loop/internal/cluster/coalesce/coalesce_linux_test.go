package coalesce

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// endless is a delay that no test outlasts. A read that wrongly waits for it hangs.
const endless = 100 * 365 * 24 * time.Hour

func connect(t *testing.T, d *Dialer) (client, server net.Conn) {
	listener := expect.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	client = expect.Must(d.DialContext(t.Context(), "tcp", listener.Addr().String()))
	server = expect.Must(listener.Accept())
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

// awaitReader returns the connection's low-water mark, once its reader waits for a batch.
func awaitReader(t *testing.T, d *Dialer) (lowWater int) {
	for lowWater == 0 {
		time.Sleep(time.Millisecond)
		d.mu.Lock()
		for conn := range d.waiting {
			expect.NoError(t, expect.Must(conn.SyscallConn()).Control(func(fd uintptr) {
				lowWater = expect.Must(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT))
			}))
		}
		d.mu.Unlock()
	}
	return lowWater
}

func TestWhatEndsTheWaitForABatch(t *testing.T) {
	for name, end := range map[string]func(d *Dialer, server net.Conn){
		"a whole batch":         func(_ *Dialer, server net.Conn) { _, _ = server.Write(make([]byte, batchSize)) },
		"a hurry":               func(d *Dialer, _ net.Conn) { d.Hurry() },
		"the end of the stream": func(_ *Dialer, server net.Conn) { server.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			d := &Dialer{Delay: endless}
			client, server := connect(t, d)
			read := make(chan string)
			go func() {
				text := make([]byte, 3)
				_, _ = io.ReadFull(client, text)
				read <- string(text)
			}()
			expect.Equal(t, "low-water mark", awaitReader(t, d), batchSize)
			expect.Must(server.Write([]byte("pod")))
			go end(d, server)
			expect.Equal(t, "read", <-read, "pod")
		})
	}
}

// The connection stays open, so only the delay can deliver the last bytes.
func TestEveryByteArrivesInOrder(t *testing.T) {
	client, server := connect(t, &Dialer{Delay: 2 * time.Millisecond})
	sent := make([]byte, 4*batchSize+1)
	source := rand.NewChaCha8([32]byte{})
	expect.Must(source.Read(sent))
	go func() {
		for rest, random := sent, rand.New(source); len(rest) > 0; {
			n := min(len(rest), 1<<random.IntN(19))
			_, _ = server.Write(rest[:n])
			rest = rest[n:]
			time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond)
		}
	}()
	got := make([]byte, len(sent))
	expect.Must(io.ReadFull(client, got))
	if !bytes.Equal(got, sent) {
		t.Error("the bytes differ from those that were sent")
	}
}

func TestWhatFollowsASilenceIsHurried(t *testing.T) {
	d := &Dialer{Delay: time.Millisecond}
	client, server := connect(t, d)
	// On a busy machine, the reader may come too late to see the silence.
	for range 100 {
		time.AfterFunc(10*d.Delay, func() { _, _ = server.Write([]byte{0}) })
		expect.Must(client.Read(make([]byte, 1)))
		if !d.hurriedUntil.IsZero() {
			return
		}
	}
	t.Error("the next bytes would wait for a batch")
}

func TestClosingEndsAWait(t *testing.T) {
	d := &Dialer{Delay: endless}
	client, _ := connect(t, d)
	failed := make(chan error)
	go func() {
		_, err := client.Read(make([]byte, 1))
		failed <- err
	}()
	awaitReader(t, d)
	client.Close()
	if <-failed == nil {
		t.Error("a read of a closed connection succeeded")
	}
	expect.Equal(t, "connections that the dialer still knows", len(d.waiting), 0)
}
