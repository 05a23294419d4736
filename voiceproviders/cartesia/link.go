package cartesia

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	dialTime  = 10 * time.Second
	pingEvery = 10 * time.Second
	deadAfter = 25 * time.Second // with no frame, not even a pong
)

// link is one socket, read until its first failure.
type link struct {
	conn    *socket.Conn
	dead    chan struct{}
	err     error // set before dead is closed
	running sync.WaitGroup
}

// dial opens a socket. read is given each frame, and lost, if set, what ended them.
func (p *provider) dial(ctx context.Context, path string, read func(frame []byte) error, lost func(error)) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	conn, err := p.Dial(ctx, p.SocketURL(path), p.Header())
	if err != nil {
		return nil, err
	}
	conn.SetIdleTimeout(deadAfter)
	l := &link{conn: conn, dead: make(chan struct{})}
	l.running.Go(func() {
		for l.err == nil {
			if frame, _, err := conn.Receive(); err != nil {
				l.err = p.Lost(err)
			} else {
				l.err = read(frame)
			}
		}
		_ = conn.Close()
		close(l.dead)
		if lost != nil {
			lost(l.err)
		}
	})
	l.running.Go(func() {
		for {
			select {
			case <-time.After(pingEvery):
				_ = conn.Ping()
			case <-l.dead:
				return
			}
		}
	})
	return l, nil
}

func (l *link) alive() bool {
	select {
	case <-l.dead:
		return false
	default:
		return true
	}
}

func (l *link) close() {
	l.conn.CloseWith(websocket.CloseNormalClosure, "")
	l.running.Wait()
}

// problem is the body of an error message on either socket.
type problem struct {
	Status  int    `json:"status_code"`
	Code    string `json:"error_code"`
	Title   string `json:"title"`
	Message string `json:"message"`
	Legacy  string `json:"error"`
}

func (p *provider) reported(e problem) error {
	cause := upstream.CauseOfStatus(cmp.Or(e.Status, http.StatusInternalServerError))
	return p.Explain(cause, e.Code+" "+cmp.Or(e.Message, e.Legacy, e.Title))
}
