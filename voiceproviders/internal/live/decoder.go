package live

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
)

// Base64 is sound as it came, not yet decoded.
type Base64 []byte

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Base64) UnmarshalText(text []byte) error {
	*b = bytes.Clone(text)
	return nil
}

// standIn takes the place of the sound. Being random, it is in no message.
var standIn = rand.Text()

// Decoder parses JSON messages of type M, most of which are one long string of
// sound in an unchanging envelope. It lifts the sound out, so that the JSON
// parser never scans it, and parses an envelope only if it differs from the last.
type Decoder[M any] struct {
	// Key is the name of the sound's field, with its quotes.
	Key string
	// Sound finds that field in a message, or returns nil.
	Sound func(*M) *Base64
	// Strict refuses fields that M does not have.
	Strict bool

	envelope, parsed []byte
	message          *M // what parsed means
}

// Decode returns a message that is valid until the next call, and as long as frame is.
func (d *Decoder[M]) Decode(frame []byte) (*M, error) {
	if from, to := d.find(frame); to > from {
		d.envelope = append(append(append(d.envelope[:0], frame[:from]...), standIn...), frame[to:]...)
		if bytes.Equal(d.envelope, d.parsed) || d.parseEnvelope() {
			*d.Sound(d.message) = frame[from:to]
			return d.message, nil
		}
	}
	return d.parse(frame)
}

// find locates the first string under Key, unless it has escapes.
func (d *Decoder[M]) find(frame []byte) (from, to int) {
	_, rest, _ := bytes.Cut(frame, []byte(d.Key))
	rest, quoted := bytes.CutPrefix(bytes.TrimLeft(rest, ": \t\r\n"), []byte(`"`))
	sound, _, ended := bytes.Cut(rest, []byte(`"`))
	if !quoted || !ended || bytes.IndexByte(sound, '\\') >= 0 {
		return 0, 0
	}
	from = len(frame) - len(rest)
	return from, from + len(sound)
}

// parseEnvelope fails if what find found was something else, such as a tool's argument.
func (d *Decoder[M]) parseEnvelope() bool {
	message, err := d.parse(d.envelope)
	if err != nil || d.Sound(message) == nil || string(*d.Sound(message)) != standIn {
		return false
	}
	d.message, d.parsed = message, append(d.parsed[:0], d.envelope...)
	return true
}

func (d *Decoder[M]) parse(frame []byte) (*M, error) {
	message := new(M)
	if !d.Strict || !json.Valid(frame) {
		return message, json.Unmarshal(frame, message)
	}
	decoder := json.NewDecoder(bytes.NewReader(frame))
	decoder.DisallowUnknownFields()
	return message, decoder.Decode(message)
}

// IsRate reports whether speech comes at this sample rate. An odd one from a
// service would be costly to convert.
func IsRate(hertz int) bool {
	switch hertz {
	case 8000, 16000, 22050, 24000, 32000, 44100, 48000:
		return true
	}
	return false
}
