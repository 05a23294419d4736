package realtimeapi

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// ledger follows what the provider's copy of the conversation holds, so that
// nothing is lost or doubled when a message is refused or a connection drops.
type ledger struct {
	// pending is the items that the provider has not acknowledged, oldest first.
	pending []entry
	// inputs counts the user messages and tool outputs that it has acknowledged.
	inputs int
	calls  map[string]callState
}

type callState int

const (
	callUnseen callState = iota
	callOpen
	callOver // answered, or forgotten by the provider
)

// entry is an item on its way to the provider.
type entry struct {
	item   item
	result *llm.ToolResult // behind an output, unless that is history
	number int             // of the event that last carried it
}

func (i item) isInput() bool {
	return i.Type == itemOutput || i.Type == itemText && i.Role == roleUser
}

// matches reports whether echo is the server's copy of i. xAI gives calls a
// role and leaves out their arguments, and renames a message's parts.
func (i item) matches(echo item) bool {
	if i.Type != itemText {
		return i.Type == echo.Type && i.CallID == echo.CallID
	}
	return echo.Type == itemText && i.Role == echo.Role && len(echo.Content) > 0 && i.Content[0].Text == echo.Content[0].Text
}

// acknowledge notes an item that the provider holds. It takes items in order,
// so those sent earlier are settled too.
func (l *ledger) acknowledge(echo item) {
	if echo.isInput() {
		l.inputs++
	}
	i := slices.IndexFunc(l.pending, func(e entry) bool { return e.item.matches(echo) })
	l.pending = slices.Delete(l.pending, 0, i+1)
}

func (l *ledger) hasOpenCall() bool {
	for _, state := range l.calls {
		if state == callOpen {
			return true
		}
	}
	return false
}

// add puts an item into the conversation, now or once there is a link again.
func (s *session) add(e entry) {
	e.number = s.send(Object{"type": "conversation.item.create", "item": e.item})
	s.ledger.pending = append(s.ledger.pending, e)
}

// itemRefused reports whether the numbered event carried an item. A result whose
// call the provider has lost is sent again as text.
func (s *session) itemRefused(number int) bool {
	i := slices.IndexFunc(s.ledger.pending, func(e entry) bool { return e.number == number })
	if i < 0 {
		return false
	}
	result := s.ledger.pending[i].result
	s.ledger.pending = slices.Delete(s.ledger.pending, i, i+1)
	if result != nil {
		s.add(entry{item: textItem(llm.LateResult(*result))})
		if s.turn.request > number { // that reply will not know the result
			s.turn.wanted = true
			s.ask()
		}
	}
	return true
}

// eventPrefix starts the ids of client events, which errors name.
const eventPrefix = "sayso_"

// send numbers an event from 1, and sends it if there is a link.
func (s *session) send(event Object) (number int) {
	s.sent++
	if s.link != nil {
		event["event_id"] = eventPrefix + strconv.Itoa(s.sent)
		s.link.send(event)
	}
	return s.sent
}

// eventNumber returns 0 for an id that is not one of ours.
func eventNumber(id string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(id, eventPrefix))
	return number
}
