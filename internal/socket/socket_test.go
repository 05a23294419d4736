package socket

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/batch"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pair connects two sockets, over memory if network is given and over loopback if not.
func pair(t *testing.T, network *testkit.Network) (client, server *Conn) {
	t.Helper()
	accepted := make(chan *Conn, 1)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := Upgrade(w, r)
		accepted <- conn
	})
	var address string
	var dial upstream.DialFunc
	if network != nil {
		address, dial = network.Serve(t, handler), network.Dial
	} else {
		s := httptest.NewServer(handler)
		t.Cleanup(s.Close)
		address = s.Listener.Addr().String()
	}
	client, err := Dial(t.Context(), dial, "ws://"+address, nil)
	if err != nil {
		t.Fatal(err)
	}
	server = <-accepted
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func startBatching(t *testing.T) {
	stop, err := batch.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
}

func onEveryNetwork(t *testing.T, test func(t *testing.T, client, server *Conn)) {
	t.Run("tcp", func(t *testing.T) {
		client, server := pair(t, nil)
		test(t, client, server)
	})
	t.Run("batched", func(t *testing.T) {
		startBatching(t)
		client, server := pair(t, nil)
		test(t, client, server)
	})
	t.Run("memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			client, server := pair(t, new(testkit.Network))
			test(t, client, server)
		})
	})
}

func TestBurstArrivesWholeThoughNobodyWasReading(t *testing.T) {
	onEveryNetwork(t, func(t *testing.T, client, server *Conn) {
		sizes := []int{0, 1, 2 << 20, 960, 5 << 20, 3}
		for _, ends := range [][2]*Conn{{client, server}, {server, client}} {
			for i, size := range sizes {
				if err := ends[0].SendBinary(bytes.Repeat([]byte{byte(i)}, size)); err != nil {
					t.Fatal(err)
				}
			}
			for i, size := range sizes {
				got, binary, err := ends[1].Receive()
				if err != nil || !binary || !bytes.Equal(got, bytes.Repeat([]byte{byte(i)}, size)) {
					t.Fatalf("message %d: %d bytes, %v; want %d", i, len(got), err, size)
				}
			}
			if kept := ends[1].message.Cap(); kept > keptBuffer {
				t.Errorf("%d bytes are kept after a small message", kept)
			}
		}
	})
}

func TestPeerThatNeverReadsIsCutOff(t *testing.T) {
	onEveryNetwork(t, func(t *testing.T, _, server *Conn) {
		server.SetBacklogLimit(1 << 20)
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			err = server.SendBinary(make([]byte, 64<<10))
		}
		if !errors.Is(err, ErrBacklog) {
			t.Fatalf("sending: %v", err)
		}
		if _, _, err := server.Receive(); !errors.Is(err, ErrBacklog) {
			t.Fatalf("receiving: %v", err)
		}
	})
}

func TestGoodbyeFollowsWhatWasSent(t *testing.T) {
	onEveryNetwork(t, func(t *testing.T, client, server *Conn) {
		_ = client.SendText([]byte("never read"))
		_ = server.SendJSON(strings.Repeat("a", 200<<10))
		closed := make(chan struct{})
		go func() { server.CloseWith(4000, strings.Repeat("é", 100)); close(closed) }()
		if got, binary, err := client.Receive(); err != nil || binary || len(got) != 200<<10+2 {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
		_, _, err := client.Receive()
		if bye, ok := errors.AsType[*websocket.CloseError](err); !ok || bye.Code != 4000 || bye.Text != strings.Repeat("é", 61) {
			t.Errorf("got %v", err)
		}
		<-closed
		if server.SendText(nil) == nil {
			t.Error("a closed socket took a message")
		}
	})
}

func TestCongestionLastsUntilThePeerCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := pair(t, new(testkit.Network))
		_ = server.SendBinary(make([]byte, 1<<20))
		atOnce := server.Congested()
		time.Sleep(time.Second)
		later := server.Congested()
		_, _, _ = client.Receive()
		synctest.Wait()
		if atOnce || !later || server.Congested() {
			t.Errorf("congested at once %v, later %v, after reading %v", atOnce, later, server.Congested())
		}
	})
}

func TestPongsHoldOffTheIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := pair(t, new(testkit.Network))
		go func() { _, _, _ = client.Receive() }()
		go func() {
			for range 3 {
				time.Sleep(8 * time.Second)
				_ = server.Ping()
			}
		}()
		start := time.Now()
		server.SetIdleTimeout(10 * time.Second)
		if _, _, err := server.Receive(); err == nil || time.Since(start) != 34*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestReadLimit(t *testing.T) {
	onEveryNetwork(t, func(t *testing.T, client, server *Conn) {
		server.SetReadLimit(100)
		_ = client.SendText(make([]byte, 101))
		if _, _, err := server.Receive(); !errors.Is(err, websocket.ErrReadLimit) {
			t.Error(err)
		}
	})
}

func TestDialFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network testkit.Network
		address := network.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hang" {
				<-r.Context().Done()
			}
			w.Header().Set("Retry-After", "7")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		}))
		_, err := Dial(t.Context(), network.Dial, "ws://"+address, nil)
		if r, ok := errors.AsType[*RefusedError](err); !ok || r.Status != 429 || r.Body != "slow down\n" || r.Header.Get("Retry-After") != "7" {
			t.Errorf("refused: %#v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err = Dial(ctx, network.Dial, "ws://"+address+"/hang", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: %v", err)
		}
		if _, err = Dial(t.Context(), network.Dial, "ws://"+address+"/hang", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("left hanging: %v", err)
		}
		if _, err = Dial(t.Context(), network.Dial, "ws://bad host/?key=secret", nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("malformed: %v", err)
		}
	})
}

func TestABatchedHandshakeCanBeCancelled(t *testing.T) {
	startBatching(t)
	ctx, cancel := context.WithCancel(t.Context())
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer s.Close()
	if _, err := Dial(ctx, nil, "ws://"+s.Listener.Addr().String(), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTLSRunsOverTheWireAndChecksTheCertificate(t *testing.T) {
	s := httptest.NewUnstartedServer(http.NotFoundHandler())
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	_, err := Dial(t.Context(), new(net.Dialer).DialContext, "wss://"+s.Listener.Addr().String(), nil)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestAServersWireLiesBeneathTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := Upgrade(w, r)
		data, _, _ := conn.Receive()
		_ = conn.SendJSON([]any{string(data), conn.wire.raw != nil})
		conn.CloseWith(websocket.CloseNormalClosure, "")
	}))
	s.Listener = Secure(s.Listener, certified.TLS)
	s.Start()
	defer s.Close()
	dialer := websocket.Dialer{TLSClientConfig: certified.Client().Transport.(*http.Transport).TLSClientConfig}
	ws, _, err := dialer.Dial("wss://"+s.Listener.Addr().String(), nil) //nolint:bodyclose // gorilla's is in memory
	if err != nil {
		t.Fatal(err)
	}
	defer ws.Close()
	_ = ws.WriteMessage(websocket.TextMessage, []byte("hello"))
	if _, got, err := ws.ReadMessage(); string(got) != `["hello",true]` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, _, err := ws.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseNormalClosure) {
		t.Errorf("the goodbye was %v", err)
	}
}

func TestFrameCostsOnlyGorillasReader(t *testing.T) {
	client, server := pair(t, nil)
	frame := make([]byte, 960)
	if n := testing.AllocsPerRun(100, func() {
		_ = server.SendBinary(frame)
		_, _, _ = client.Receive()
	}); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
