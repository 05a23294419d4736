package media

import "time"

const (
	// meterRate is the rate at which relayed sound is decoded only to be measured.
	meterRate = 8000
	// Sound above audibleLevel (-60 dBFS) goes to a WebSocket, and so does the
	// audibleHold after it. As from the playout, silence is not sent.
	audibleLevel = 32
	audibleHold  = time.Second
)

// relayedSound is a source's sound, decoded for the echo guard, for telling when
// speech ends, and for clients that take PCM.
type relayedSound struct {
	order     reorderer
	decoder   *Decoder
	audibleAt time.Time
	resampler Resampler
	resampled []int16
}

func (r *relayedSound) decode(payload []byte, rate int) (pcm []int16, err error) {
	if r.decoder == nil || r.decoder.rate != rate {
		if r.decoder, err = NewDecoder(rate); err != nil {
			return nil, err
		}
	}
	return r.decoder.Decode(payload)
}

// inOrder implements packetSink.
func (s *Source) inOrder(now time.Time, p packet, _, _ time.Duration) {
	stream, r := s.stream, &s.sound
	stream.mu.Lock()
	socket, _ := s.listener().(*SocketTransport)
	stream.mu.Unlock()
	rate := meterRate
	if socket != nil {
		rate = opusRate(socket.rate)
	}
	pcm, err := r.decode(p.payload, rate)
	if err != nil {
		return
	}
	level := Level(pcm)
	if level > audibleLevel {
		r.audibleAt = now
	}

	stream.mu.Lock()
	defer stream.mu.Unlock()
	if level > mostNoise {
		s.lastSpeech = now
	}
	if s.listener() == nil || stream.playout.busy(now) {
		return
	}
	stream.played.add(now, level)
	switch {
	case s.listener() != socket || now.Sub(r.audibleAt) > audibleHold:
	case socket.congested():
		stream.counts.dropped.Add(1) // a live source cannot wait
	case socket.rate == 0:
		stream.count(socket.writer.SendBinary(p.payload))
	default:
		r.resampler.tune(rate, socket.rate)
		r.resampled = r.resampler.Append(r.resampled[:0], pcm)
		stream.count(socket.send(frame{pcm: r.resampled, rate: socket.rate}))
	}
}
