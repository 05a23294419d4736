package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

// member is a row of the nodes table.
type member struct {
	ID, Address, Service, Declared string
	Beat                           int64
}

func readMembers(ctx context.Context, q store.Querier) ([]member, error) {
	return store.All(ctx, q, func(m *member) []any { return []any{&m.ID, &m.Address, &m.Service, &m.Declared, &m.Beat} },
		`SELECT id, address, service, declared, beat FROM nodes ORDER BY id`)
}

// digestOf is keyed, since the file may hold secrets.
func digestOf(workspaces []config.Workspace, key []byte) string {
	sum := hmac.New(sha256.New, derive(key, "declared", sha256.Size))
	_ = json.NewEncoder(sum).Encode(workspaces) // plain data
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// quarrel says why this node cannot run beside other, or is nil.
func (n *Node) quarrel(other member) error {
	switch {
	case n.self.Address == "":
		return errors.New("another Sayso server is using this database; to run several, give each the same redis and secret_key")
	case other.Address == "":
		return errors.New("a Sayso server with no redis setting is using this database; stop it, and give every node the same redis and secret_key")
	case other.Service != n.self.Service:
		return errors.New("the nodes that are using this database have another secret_key; all need the same, and to change it all must stop first")
	}
	return nil
}

// outwaitRivals watches the members that this node cannot run beside, until
// one shows that it lives or all have shown that they are dead.
func (n *Node) outwaitRivals(ctx context.Context) error {
	first := map[string]int64{}
	for round := 0; ; round++ {
		members, err := readMembers(ctx, n.heart)
		if err != nil {
			return err
		}
		rivals := slices.DeleteFunc(members, func(m member) bool { return n.quarrel(m) == nil })
		for _, m := range rivals {
			if round == 0 {
				first[m.ID] = m.Beat
			} else if beat, known := first[m.ID]; !known || beat != m.Beat {
				return n.quarrel(m)
			}
		}
		switch {
		case len(rivals) == 0:
			return nil
		case round == 0:
			n.log.Info("another server was using this database; waiting to see whether it still is")
		case round == n.timing.Silence:
			n.peers.outwaited = rivals
			return nil
		}
		if !wake.After(ctx, n.timing.Beat) {
			return ctx.Err()
		}
	}
}

// join adds this node's row, after closing the rows that can belong to no live node.
func (n *Node) join(ctx context.Context) error {
	return n.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		members, err := readMembers(ctx, tx)
		if err != nil {
			return err
		}
		for _, m := range members {
			if n.heart == nil || m.ID == n.ID() || slices.Contains(n.peers.outwaited, m) {
				err = n.bury(ctx, tx, m.ID)
			} else {
				err = n.quarrel(m)
			}
			if err != nil {
				return err
			}
		}
		if err := n.bury(ctx, tx, ""); err != nil || n.heart == nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO nodes (id, address, service, declared, beat) VALUES ($1, $2, $3, $4, $5)`,
			n.ID(), n.self.Address, n.self.Service, n.self.Declared, time.Now().UnixMicro()) // unlike any count of an earlier term
		return err
	})
}

// bury removes a node with its leases, and closes its rows.
func (n *Node) bury(ctx context.Context, tx *store.Tx, id string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM nodes WHERE id = $1`, id)
	for _, closeRows := range n.closers {
		if err == nil {
			err = closeRows(ctx, tx, id)
		}
	}
	return err
}

// peer is another node.
type peer struct {
	id, address string
	since       time.Time
	// present ends when its row has gone.
	present context.Context
	left    context.CancelFunc
}

// peers is the other nodes as this one last saw them. It serves while the database is away.
type peers struct {
	outwaited []member // found dead before Start

	mu  sync.Mutex
	all map[string]*peer
}

// update takes in a list that was read at the given time or later.
func (p *peers) update(members []member, self string, readAt time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.all == nil {
		p.all = map[string]*peer{}
	}
	for id, known := range p.all {
		if known.since.Before(readAt) && !slices.ContainsFunc(members, func(m member) bool { return m.ID == id }) {
			known.left()
			delete(p.all, id)
		}
	}
	for _, m := range members {
		if m.ID != self && p.all[m.ID] == nil {
			present, left := context.WithCancel(context.Background())
			p.all[m.ID] = &peer{id: m.ID, address: m.Address, since: time.Now(), present: present, left: left}
		}
	}
}

func (p *peers) list() []*peer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.all))
}

func (p *peers) get(id string) *peer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.all[id]
}

// lookAround finds the nodes that have joined since the last heartbeat, if the database answers.
func (n *Node) lookAround(ctx context.Context) {
	if !n.InTouch() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	now := time.Now()
	if members, err := readMembers(ctx, n.db); err == nil {
		n.peers.update(members, n.ID(), now)
	}
}

// peer returns nil for a node that has left.
func (n *Node) peer(ctx context.Context, id string) *peer {
	if n.peers.get(id) == nil {
		n.lookAround(ctx)
	}
	return n.peers.get(id)
}
