package cartesiaemu

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

// contextLife is how long an open context outlives its last sound.
const contextLife = time.Second

var sonicLanguages = strings.Fields(`ar bg bn cs da de el en es fi fr gu he hi hr hu id it ja ka kn ko ml mr ms nl no or pa pl pt ro ru sk sv
	ta te th tl tr uk ur vi zh`)

type request struct {
	Context    string  `json:"context_id"`
	Transcript *string `json:"transcript"`
	Continue   bool    `json:"continue"`
	Flush      bool    `json:"flush"`
	Cancel     bool    `json:"cancel"`
	settings
}

// settings may not change within a context.
type settings struct {
	Model    string `json:"model_id"`
	Voice    any    `json:"voice"`
	Language string `json:"language"`
	Locale   string `json:"locale"`
	Format   struct {
		Container string `json:"container"`
		Encoding  string `json:"encoding"`
		Rate      int    `json:"sample_rate"`
	} `json:"output_format"`
	Timestamps  bool `json:"add_timestamps"`
	BufferDelay *int `json:"max_buffer_delay_ms"`
	Generation  struct {
		Speed *float64 `json:"speed"`
	} `json:"generation_config"`
}

// sonicContext is one stream of speech.
type sonicContext struct {
	settings
	inputs chan request
	over   atomic.Bool // it takes no more input
}

func (s *Server) serveSonic(conn *socket.Conn) {
	var speaking sync.WaitGroup
	defer speaking.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	idle := time.AfterFunc(s.SonicIdle, func() { _ = conn.Close() })
	defer idle.Stop()

	contexts := map[string]*sonicContext{}
	for {
		frame, binary, err := conn.Receive()
		if err != nil {
			return
		}
		idle.Reset(s.SonicIdle)
		var r request
		decoder := json.NewDecoder(bytes.NewReader(frame))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&r); err != nil || binary || r.Context == "" {
			_ = conn.SendJSON(s.breach("not a text frame with a request and its context_id: %v", err).body())
			continue
		}
		c := contexts[r.Context]
		if r.Cancel {
			if c != nil {
				c.over.Store(true) // what has begun still comes
			}
			continue
		}
		if refused := s.checkSonic(r, c); refused != nil {
			body := refused.body()
			body["context_id"] = r.Context
			_ = conn.SendJSON(body)
			continue
		}
		if c == nil {
			c = &sonicContext{settings: r.settings, inputs: make(chan request, 256)}
			contexts[r.Context] = c
			if !s.Stall.Swap(false) {
				speaking.Go(func() { s.generate(ctx, conn, r.Context, c, idle) })
			}
		}
		if !r.Continue {
			c.over.Store(true)
		}
		select {
		case c.inputs <- r:
		default:
			s.Violate("too much input is waiting in context %s", r.Context)
		}
	}
}

func (s *Server) checkSonic(r request, c *sonicContext) *refusal {
	voice := r.Voice
	if specifier, ok := voice.(object); ok {
		voice = specifier["id"]
	}
	id, _ := voice.(string)
	switch f, speed := r.Format, r.Generation.Speed; {
	case r.Transcript == nil || r.Model == "" || id == "":
		return s.breach("transcript, model_id and a voice id are required")
	case f.Container != "raw" || f.Encoding != "pcm_s16le" || !slices.Contains([]int{8000, 16000, 22050, 24000, 44100, 48000}, f.Rate):
		return s.breach("unsupported output_format %+v", f)
	case r.Language != "" && r.Locale != "":
		return s.breach("language and locale are both set")
	case r.Language != "" && !slices.Contains(sonicLanguages, strings.Split(r.Language, "-")[0]):
		return &refusal{http.StatusBadRequest, "language_not_supported", "Sonic does not speak " + r.Language}
	case s.Spent.Load():
		return spent
	case r.BufferDelay != nil && (*r.BufferDelay < 0 || *r.BufferDelay > 5000), speed != nil && (*speed < 0.6 || *speed > 1.5):
		return s.breach("max_buffer_delay_ms or speed is out of range")
	case !strings.HasPrefix(r.Model, "sonic-3") && r.Model != "sonic-latest":
		return &refusal{http.StatusBadRequest, "model_sunsetted", "This model is no longer served."}
	case c != nil && c.over.Load():
		return s.breach("context %s is finished, cancelled or expired", r.Context)
	case c != nil && !reflect.DeepEqual(c.settings, r.settings):
		return s.breach("the settings of context %s changed", r.Context)
	case c == nil && !strings.ContainsFunc(*r.Transcript, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }):
		return s.breach("the first transcript has no word: %q", *r.Transcript)
	case c == nil && countDown(&s.Busy) >= 0:
		return &refusal{http.StatusTooManyRequests, "concurrency_limited", "Limit reached."}
	default:
		return nil
	}
}

// countDown takes one from n and returns what is left, or -1 if n was zero.
func countDown(n *atomic.Int32) int32 {
	for {
		if was := n.Load(); was == 0 || n.CompareAndSwap(was, was-1) {
			return was - 1
		}
	}
}

func (s *Server) generate(ctx context.Context, conn *socket.Conn, id string, c *sonicContext, idle *time.Timer) {
	send := func(kind string, status int, fields object) {
		fields["type"], fields["context_id"], fields["status_code"], fields["done"] = kind, id, status, kind == "done"
		_ = conn.SendJSON(fields)
	}
	quoted, _ := json.Marshal(id)
	frame := fmt.Appendf(nil, `{"type":"chunk","context_id":%s,"done":false,"status_code":206,"step_time":12.5,"data":"`, quoted)
	envelope := len(frame)
	chunk := func(piece []int16) error {
		idle.Reset(s.SonicIdle)
		frame = append(media.AppendBase64(frame[:envelope], piece), `"}`...)
		err := conn.SendText(frame)
		if countDown(&s.DropAfter) == 0 {
			time.Sleep(time.Millisecond) // for the chunk to leave
			_ = conn.Close()
		}
		return err
	}

	var elapsed time.Duration
	for flushes, more := 1, true; more; flushes++ {
		select {
		case r := <-c.inputs:
			if words := strings.Fields(*r.Transcript); len(words) > 0 {
				pcm := s.script.Voice(*r.Transcript, c.Format.Rate)
				length := media.Duration(len(pcm), c.Format.Rate)
				if c.Timestamps {
					send("timestamps", http.StatusPartialContent, object{"word_timestamps": wordTimes(words, elapsed, length)})
				}
				if elapsed += length; s.script.Stream(ctx, pcm, c.Format.Rate, chunk) != nil {
					return
				}
			}
			if r.Flush || c.BufferDelay != nil && *c.BufferDelay == 0 {
				send("flush_done", http.StatusPartialContent, object{"flush_done": true, "flush_id": flushes})
			}
			more = r.Continue
		case <-time.After(contextLife):
			c.over.Store(true)
			more = false
		case <-ctx.Done():
			return
		}
	}
	send("done", http.StatusOK, object{})
}

func wordTimes(words []string, from, length time.Duration) object {
	edges := make([]float64, len(words)+1)
	for i := range edges {
		edges[i] = (from + length*time.Duration(i)/time.Duration(len(words))).Seconds()
	}
	return object{"words": words, "start": edges[:len(words)], "end": edges[1:]}
}
