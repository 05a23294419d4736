package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/wake"
)

// patience is how long a node waits for another: long enough for a dead one to be buried.
const patience = 15 * time.Second

var (
	// ErrGone means that a node has left or died, and was sent nothing.
	ErrGone = fault.New(fault.NotFound, "the server that had it has stopped")
	// ErrNoAnswer means that a node may or may not have acted.
	ErrNoAnswer = &fault.Error{Kind: fault.Unavailable, RetryAfter: time.Second, Message: "another of the service's servers is not answering; try again"}
)

// Method is a function that any node can run on any other. Its input and output travel as JSON.
type Method[In, Out any] struct {
	node *Node
	name string
	run  func(context.Context, In) (Out, error)
}

// answer carries a refusal as it is. Any other error stays in the log of the node that met it.
type answer[Out any] struct {
	Out     Out
	Refusal *fault.Error
}

// Handle offers run to the other nodes under name. Call it before Start.
func Handle[In, Out any](n *Node, name string, run func(context.Context, In) (Out, error)) Method[In, Out] {
	if n.Several() {
		n.link.mux.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
			var in In
			var a answer[Out]
			err := json.NewDecoder(r.Body).Decode(&in)
			if err == nil {
				a.Out, err = run(r.Context(), in)
			}
			if refusal, ok := errors.AsType[*fault.Error](err); ok {
				a.Refusal = &fault.Error{Kind: refusal.Kind, Message: err.Error(), Field: refusal.Field, RetryAfter: refusal.RetryAfter, Cap: refusal.Cap}
			} else if err != nil {
				if a.Refusal = ErrNoAnswer; r.Context().Err() == nil {
					n.log.Error("another node's request failed", "method", name, "error", err)
				}
			}
			_ = json.NewEncoder(w).Encode(a) // the caller may have left
		})
	}
	return Method[In, Out]{n, name, run}
}

// On runs the method once on a node; "" is this one. A node that cannot be
// reached is tried until it is buried. ctx bounds the wait if it has a deadline.
func (m Method[In, Out]) On(ctx context.Context, node string, in In) (out Out, _ error) {
	if node == "" || node == m.node.ID() {
		return m.run(ctx, in)
	}
	p := m.node.peer(ctx, node)
	if p == nil {
		return out, ErrGone
	}
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(patience)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	defer context.AfterFunc(p.present, cancel)()
	for {
		a, err := m.post(ctx, p.id, body)
		_, notSent := errors.AsType[notSentError](err)
		switch {
		case err == nil && a.Refusal != nil:
			return out, a.Refusal
		case err == nil:
			return a.Out, nil
		case notSent && wake.After(ctx, retryAfter):
		case notSent && p.present.Err() != nil:
			return out, ErrGone
		default:
			m.node.log.Debug("another node did not answer", "other", p.id, "method", m.name, "error", err)
			return out, ErrNoAnswer
		}
	}
}

func (m Method[In, Out]) post(ctx context.Context, node string, body []byte) (a answer[Out], _ error) {
	if ctx.Err() != nil {
		return a, notSentError{ctx.Err()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+node+"/"+m.name, bytes.NewReader(body))
	if err != nil {
		return a, err
	}
	response, err := m.node.link.transport.RoundTrip(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return a, fmt.Errorf("it answered %s", response.Status)
	}
	return a, json.NewDecoder(response.Body).Decode(&a)
}

// OnEach calls do for every node at once, this one as "". A node that dies
// meanwhile has nothing left to do, so its error does not count.
func (n *Node) OnEach(ctx context.Context, do func(node string) error) error {
	if !n.Several() {
		return do("")
	}
	var all sync.WaitGroup
	var own error
	all.Go(func() { own = do("") })
	n.lookAround(ctx)
	peers := n.peers.list()
	errs := make([]error, len(peers))
	for i, p := range peers {
		all.Go(func() {
			if err := do(p.id); p.present.Err() == nil {
				errs[i] = err
			}
		})
	}
	all.Wait()
	return cmp.Or(own, cmp.Or(errs...))
}

// Everywhere runs the method on every node, and returns the outputs of those on which it worked.
func (m Method[In, Out]) Everywhere(ctx context.Context, in In) (outs []Out, err error) {
	var mu sync.Mutex
	err = m.node.OnEach(ctx, func(node string) error {
		out, err := m.On(ctx, node, in)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			outs = append(outs, out)
		}
		return err
	})
	return outs, err
}

// Find returns another node on which a method says yes, or "". If none does and
// some did not answer, that is an error.
func Find[In any](ctx context.Context, m Method[In, bool], in In) (found string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first sync.Once
	err = m.node.OnEach(ctx, func(node string) error {
		if node == "" {
			return nil
		}
		yes, err := m.On(ctx, node, in)
		if yes {
			first.Do(func() { found = node })
			cancel()
		}
		return err
	})
	if found != "" {
		err = nil
	}
	return found, err
}
