package outbound

import (
	"errors"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/tools/connector"
)

const (
	mostSessions = 256
	idleFor      = 10 * time.Minute
)

// pool holds one MCP session for each learner who has a secret of their own, and
// one for everyone else. A server may tie a session to whoever opened it.
type pool struct {
	mu       sync.Mutex
	sessions map[string]*pooled // nil once closed
	closing  sync.WaitGroup
}

type pooled struct {
	*connector.Connector
	users  int
	usedAt time.Time
	idle   *time.Timer
}

func newPool() *pool { return &pool{sessions: map[string]*pooled{}} }

// borrow returns holder's session, opening it with config if there is none.
func (p *pool) borrow(holder string, config connector.Config) (_ *connector.Connector, release func(), _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions == nil {
		return nil, nil, errors.New("the connector is closed")
	}
	session := p.sessions[holder]
	if session == nil {
		if len(p.sessions) >= mostSessions && !p.dropOldest() {
			return nil, nil, errors.New("too many learners are using the connector at this moment")
		}
		opened, err := connector.New(config)
		if err != nil {
			return nil, nil, err
		}
		session = &pooled{Connector: opened}
		session.idle = time.AfterFunc(idleFor, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.sessions[holder] == session && session.users == 0 {
				p.drop(holder)
			}
		})
		p.sessions[holder] = session
	}
	session.users++
	return session.Connector, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if session.users--; p.sessions[holder] == session {
			session.usedAt = time.Now()
			session.idle.Reset(idleFor)
		}
	}, nil
}

func (p *pool) dropOldest() bool {
	var oldest *pooled
	var holder string
	for key, session := range p.sessions {
		if session.users == 0 && (oldest == nil || session.usedAt.Before(oldest.usedAt)) {
			oldest, holder = session, key
		}
	}
	if oldest != nil {
		p.drop(holder)
	}
	return oldest != nil
}

func (p *pool) drop(holder string) {
	session := p.sessions[holder]
	delete(p.sessions, holder)
	session.idle.Stop()
	p.closing.Go(session.Close)
}

func (p *pool) close() {
	p.mu.Lock()
	for holder := range p.sessions {
		p.drop(holder)
	}
	p.sessions = nil
	p.mu.Unlock()
	p.closing.Wait()
}
