package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/socket"
)

type event struct {
	client.Event
	at    time.Time
	taken bool
}

// journal is the events that one connection has received.
type journal struct {
	*scene
	mu     sync.Mutex
	events []event
}

func (s *scene) newJournal(name string) *journal {
	j := &journal{scene: s}
	began := time.Now()
	s.Cleanup(func() {
		if s.Failed() {
			var lines strings.Builder
			for _, e := range j.all("") {
				if e.Type != "heartbeat" {
					fmt.Fprintf(&lines, "%8v %.330s\n", e.at.Sub(began), strings.TrimSpace(string(e.Raw)))
				}
			}
			s.Logf("%s got:\n%s", name, &lines)
		}
	})
	return j
}

func (j *journal) add(e client.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event{Event: e, at: time.Now()})
}

// all returns the events of a type so far; an empty type means any.
func (j *journal) all(eventType string) []event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.events), func(e event) bool { return eventType != "" && e.Type != eventType })
}

// next waits for the oldest matching event that it has not returned before.
func (j *journal) next(eventType string, matches ...func(event) bool) (found event) {
	j.Helper()
	j.until("the next "+eventType, func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		for i, e := range j.events {
			if !e.taken && e.Type == eventType && (len(matches) == 0 || matches[0](e)) {
				j.events[i].taken, found = true, e
				return true
			}
		}
		return false
	})
	return found
}

// card waits for a new card and returns its id.
func (j *journal) card() string {
	j.Helper()
	return j.next("approval.requested").Approval.ID
}

// shows waits until a card is shown in a state and a stage of its run.
func (j *journal) shows(id, state, run string) event {
	j.Helper()
	return j.next("approval.updated", func(e event) bool {
		return e.Approval.ID == id && e.Approval.State == state && e.Approval.Run == run
	})
}

// says waits for a finished message.
func (j *journal) says(role, text string) event {
	j.Helper()
	return j.next("transcript", func(e event) bool {
		return e.Message.Final && e.Message.Role == role && strings.Contains(e.Message.Text, text)
	})
}

func (j *journal) becomes(state string) event {
	j.Helper()
	return j.next("state", func(e event) bool { return e.State == state })
}

// tab is a page with the event stream open.
type tab struct {
	*journal
	thread, page string
	conn         *socket.Conn
}

func (s *scene) newThread() string {
	s.Helper()
	var thread struct{ ID string }
	s.do(http.MethodPost, "/v1/threads", map[string]string{"assistant": "tutor"}, &thread)
	return thread.ID
}

// openTab follows a thread, or with none only the approvals. query adds to the address.
func (s *scene) openTab(thread, page string, query ...string) *tab {
	s.Helper()
	conn, err := s.learner.Socket(s.Context(), "/v1/events?"+strings.Join(append(query, "thread="+thread, "page="+page), "&"))
	if err != nil {
		s.Fatal(err)
	}
	t := &tab{journal: s.newJournal("tab " + page), thread: thread, page: page, conn: conn}
	var reading sync.WaitGroup
	reading.Go(func() {
		for {
			data, _, err := conn.Receive()
			if err != nil {
				return
			}
			e := client.Event{Raw: slices.Clone(data)}
			if err := json.Unmarshal(data, &e); err != nil {
				s.Errorf("the event %s: %v", data, err)
			}
			t.add(e)
		}
	})
	s.Cleanup(func() {
		_ = conn.Close()
		reading.Wait()
	})
	t.next("ready")
	return t
}

func (t *tab) send(text string) {
	t.Helper()
	t.do(http.MethodPost, "/v1/threads/"+t.thread+"/messages", map[string]string{"text": text, "page": t.page}, nil)
}

// stored returns a thread as it would be shown after a reload, a line for each message and step.
func (s *scene) stored(thread string) []string {
	s.Helper()
	var page struct{ Events []client.Event }
	s.do(http.MethodGet, "/v1/threads/"+thread+"/events", nil, &page)
	slices.SortFunc(page.Events, func(a, b client.Event) int { return strings.Compare(a.Message.ID+a.Step.ID, b.Message.ID+b.Step.ID) })
	var lines []string
	for _, e := range page.Events {
		if e.Step.ID != "" {
			lines = append(lines, e.Step.Tool+": "+e.Step.Status)
		} else if e.Message.Text != "" {
			lines = append(lines, e.Message.Role+": "+e.Message.Text)
		}
	}
	return lines
}

func (s *scene) wantStored(thread string, want ...string) {
	s.Helper()
	time.Sleep(100 * time.Millisecond)
	if got := s.stored(thread); !slices.Equal(got, want) {
		s.Fatalf("the thread holds %q, want %q", got, want)
	}
}
