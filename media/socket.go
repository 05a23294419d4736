package media

import (
	"fmt"
	"time"
)

const (
	lowestSocketRate, highestSocketRate = 8000, 48000
	longestSocketFrame                  = time.Second
)

// Format is how sound is written on a WebSocket.
type Format struct {
	Codec string // "pcm" or "opus"
	Rate  int    // of PCM, in Hz
}

// FrameWriter is the sending side of a WebSocket. Neither method may wait.
type FrameWriter interface {
	SendBinary(p []byte) error
	Congested() bool
}

// SocketTransport carries a stream's sound in a WebSocket's binary messages.
type SocketTransport struct {
	stream *Stream
	writer FrameWriter
	rate   int // of PCM; zero for Opus

	in []int16 // owned by the caller of Receive

	// Guarded by stream.mu.
	out     []byte
	encoder frameEncoder
}

// AttachSocket moves the stream's sound to a WebSocket, which stays its caller's to close.
func (s *Stream) AttachSocket(w FrameWriter, f Format) (*SocketTransport, error) {
	t := &SocketTransport{stream: s, writer: w}
	switch f.Codec {
	case "opus":
	case "pcm":
		if f.Rate < lowestSocketRate || f.Rate > highestSocketRate {
			return nil, fmt.Errorf("the rate of PCM must be from %d to %d Hz, not %d", lowestSocketRate, highestSocketRate, f.Rate)
		}
		t.rate = f.Rate
	default:
		return nil, fmt.Errorf(`the codec must be "pcm" or "opus", not %.40q`, f.Codec)
	}
	if err := s.begin(t); err != nil {
		return nil, err
	}
	s.attach(t)
	return t, nil
}

// Receive takes one binary message from the socket's reader. Once the transport
// has been replaced or closed, it ignores them.
func (t *SocketTransport) Receive(message []byte) (err error) {
	if len(message) == 0 || !t.stream.attached(t) {
		return nil
	}
	if t.rate == 0 {
		return t.stream.mic.receiveOpus(time.Now(), message)
	}
	if length := Duration(len(message)/2, t.rate); length > longestSocketFrame {
		return fmt.Errorf("an audio frame may hold at most %v of sound, not %v", longestSocketFrame, length.Round(time.Microsecond))
	}
	if t.in, err = AppendSamples(t.in[:0], message); err == nil {
		t.stream.mic.receivePCM(time.Now(), t.in, t.rate)
	}
	return err
}

// Close detaches the transport, if it is still attached.
func (t *SocketTransport) Close() { t.stream.detach(t) }

func (t *SocketTransport) name() string    { return "websocket" }
func (t *SocketTransport) congested() bool { return t.writer.Congested() }
func (t *SocketTransport) close()          {}

func (t *SocketTransport) format(rate int) (wireRate int, coded bool) {
	if t.rate == 0 {
		return opusRate(rate), true
	}
	return t.rate, false
}

func (t *SocketTransport) send(f frame) error {
	if t.rate != 0 {
		t.out = AppendBytes(t.out[:0], f.pcm)
		return t.writer.SendBinary(t.out)
	}
	packet, err := t.encoder.encode(f, 0)
	if err != nil {
		return err
	}
	return t.writer.SendBinary(packet)
}
