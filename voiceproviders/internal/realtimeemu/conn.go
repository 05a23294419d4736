package realtimeemu

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// conn is one client. Its conversation's lock guards the fields after tasks.
type conn struct {
	*Server
	ws           *socket.Conn
	conversation *conversation
	gone         chan struct{} // closed once it has let go of the conversation
	tasks        sync.WaitGroup

	settings   Settings
	configured bool
	ear        *emulator.Ear
	pcm        []int16
	received   time.Duration // of sound, in all
	buffered   []int16       // sound not yet committed, when turns are manual
	utterance  string        // the id of the item being spoken
	runningOn  string        // what xAI has transcribed since a reply last ended
	reply      *reply        // the latest, whether active or not
	replies    map[string]bool
}

// Close drops the connection.
func (c *conn) Close() error { return c.ws.Close() }

func (c *conn) locked(do func()) {
	c.conversation.mu.Lock()
	defer c.conversation.mu.Unlock()
	do()
}

func (c *conn) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer c.tasks.Wait()
	defer cancel()
	defer c.Close() //nolint:errcheck // the client has gone

	c.ear, c.replies = c.script.NewEar(c.settings.InRate), map[string]bool{}
	c.send("session.created", Object{"session": c.dialect.Describe(c.settings)})
	if c.dialect.Grok {
		c.send("conversation.created", Object{"conversation": Object{"id": c.conversation.id, "object": "realtime.conversation"}})
	}
	c.ping()
	c.tasks.Go(func() { c.keepTime(ctx) })
	for {
		message, binary, err := c.ws.Receive()
		if err != nil {
			return
		}
		c.locked(func() { c.read(ctx, message, binary) })
	}
}

func (c *conn) keepTime(ctx context.Context) {
	pings, limit := time.Tick(20*time.Second), time.After(c.dialect.Lifetime)
	for {
		select {
		case <-pings:
			c.ping()
		case <-limit:
			c.dialect.Expire(c.ws)
		case <-ctx.Done():
			return
		}
	}
}

func (c *conn) ping() {
	if c.dialect.Grok {
		c.send("ping", Object{"timestamp": time.Now().UnixMilli()})
	} else {
		_ = c.ws.Ping()
	}
}

func (c *conn) read(ctx context.Context, message []byte, binary bool) {
	var event Fields
	var fault *Fault
	if binary {
		fault = c.hearBinary(ctx, message)
	} else if sound, ok := plainAppend(message); ok {
		fault = c.hearBase64(ctx, sound)
	} else if err := json.Unmarshal(message, &event); err != nil {
		fault = Invalid("invalid_json", "Invalid event: %v.", err)
	} else {
		fault = c.handle(ctx, event, message)
	}
	if fault == nil {
		return
	}
	if !fault.innocent {
		c.Violate("%s: %s", fault.Code, fault.Message)
	}
	_ = c.ws.SendJSON(fault.Event(event["event_id"]))
}

// plainAppend spares the usual form of an audio message the JSON decoder.
func plainAppend(message []byte) (sound []byte, ok bool) {
	sound, starts := bytes.CutPrefix(message, []byte(`{"type":"input_audio_buffer.append","audio":"`))
	sound, ends := bytes.CutSuffix(sound, []byte(`"}`))
	return sound, starts && ends && bytes.IndexByte(sound, '"') < 0 && bytes.IndexByte(sound, '\\') < 0
}

func (c *conn) handle(ctx context.Context, event Fields, message []byte) *Fault {
	kind := event.Text("type")
	if (kind == "conversation.item.create" || kind == "response.create") && c.swapCrossing(false) {
		c.begin(ctx, &reply{unasked: true})
	}
	switch kind {
	case "session.update":
		return c.update(event.In("session"), message)
	case "input_audio_buffer.append":
		return c.hearBase64(ctx, []byte(event.Text("audio")))
	case "input_audio_buffer.commit":
		return c.commit()
	case "input_audio_buffer.clear":
		c.buffered = nil
		c.send("input_audio_buffer.cleared", Object{})
		return nil
	case "conversation.item.create":
		return c.create(ctx, event.In("item"))
	case "conversation.item.truncate":
		return c.truncate(event)
	case "response.create":
		return c.request(ctx, event.In("response"))
	case "response.cancel":
		return c.cancel(event.Text("response_id"))
	default:
		return Invalid("invalid_value", "Invalid value: %q is no event type.", kind)
	}
}

func (c *conn) send(kind string, event Object) {
	event["type"], event["event_id"] = kind, newID("event")
	_ = c.ws.SendJSON(event) // the reader sees a broken connection
}
