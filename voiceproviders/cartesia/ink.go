package cartesia

import (
	"encoding/json"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

// ink listens on the turns socket.
type ink struct {
	provider *provider
	inbox    cascade.Inbox
	link     *link
	frame    []byte        // owned by SendAudio's goroutine
	turn     *cascade.Turn // the open one; owned by the reader
}

// SendAudio passes on silence too: Ink ends a turn by sound, not by the clock.
func (k *ink) SendAudio(pcm []int16) {
	if len(pcm) > 0 && !k.link.conn.Congested() {
		k.frame = media.AppendBytes(k.frame[:0], pcm)
		_ = k.link.conn.SendBinary(k.frame) // if it fails, reading tells why
	}
}

func (k *ink) Close() { k.link.close() }

func (k *ink) read(frame []byte) error {
	var event struct {
		Type       string `json:"type"`
		Transcript string `json:"transcript"`
		problem
	}
	if err := json.Unmarshal(frame, &event); err != nil {
		return k.provider.Error(upstream.Malformed, err.Error())
	}
	switch event.Type {
	case "turn.start":
		k.open()
	case "turn.update", "turn.eager_end": // an eager end may be taken back, so nothing acts on it
		k.open().Update(event.Transcript)
	case "turn.end":
		if k.turn != nil || event.Transcript != "" {
			k.open().End(event.Transcript)
		}
		k.turn = nil
	case "error":
		return k.provider.reported(event.problem)
	}
	return nil
}

func (k *ink) open() *cascade.Turn {
	if k.turn == nil {
		k.turn = k.inbox.Begin()
	}
	return k.turn
}
