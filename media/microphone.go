package media

import (
	"sync"
	"time"
)

const (
	// lateGrace is how late the client's sound may be before silence takes its place.
	lateGrace = 200 * time.Millisecond
	// longestBurst of sound passes at once, as after a network stall.
	longestBurst = 2 * time.Second
	// longestSlack bounds how far the sink's timeline may lead or trail real time.
	longestSlack = time.Second
	// driftShare is the part of a frame, 1 in 50, by which a client's clock may differ from ours.
	driftShare = 50
)

// microphone turns what the client sends, however it comes, into gapless real time.
type microphone struct {
	counts *counters

	mu   sync.Mutex
	sink func(pcm []int16)
	rate int // the sink's
	shut bool

	live     bool      // the sink's last sound was the client's, not filler
	fed      time.Time // how far the sink's timeline reaches
	spent    time.Time // how far the client has used up its allowance
	lastTick time.Time

	reorder   reorderer
	decoder   *Decoder // made by the first packet
	skipped   []byte   // the last packet, if it was not decoded
	resampler Resampler
	guard     echoGuard
	lull      lull
	buffer    []int16
}

// Listen sends the microphone's sound to sink, at rate; nil stops it. The old
// sink is not called once Listen returns. A sink gets silence whenever there is
// nothing else. It must not wait, keep pcm, or call Listen, SetMicOpen or Close.
func (s *Stream) Listen(rate int, sink func(pcm []int16)) {
	m := &s.mic
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget()
	m.sink, m.rate, m.fed = sink, rate, time.Now()
}

// SetMicOpen opens or shuts the microphone. While it is shut the client's sound
// is thrown away undecoded, as is whatever was still on its way to the sink.
func (s *Stream) SetMicOpen(open bool) {
	m := &s.mic
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shut == open {
		m.shut = !open
		m.forget()
	}
}

func (m *microphone) restart() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget()
}

// forget drops every trace of the sound so far, which a decoder or filter would let out later.
func (m *microphone) forget() {
	m.lull.flush(m.sink)
	m.stopLive()
	m.guard.forget()
	m.reorder.reset()
	m.resampler.reset()
	m.decoder, m.skipped = nil, nil
}

// stopLive turns to filler, which also stands in for what the guard held.
func (m *microphone) stopLive() {
	if held := m.guard.drop(); held > 0 {
		m.fed = m.fed.Add(-Duration(held, m.rate))
	}
	m.live = false
}

func (m *microphone) wanted() bool { return m.sink != nil && !m.shut }

func (m *microphone) receivePCM(now time.Time, pcm []int16, rate int) {
	m.counts.in.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wanted() && m.admit(now, Duration(len(pcm), rate)) {
		m.deliver(now, pcm, rate)
	}
}

func (m *microphone) receiveOpus(now time.Time, packet []byte) error {
	length, err := packetTime(packet)
	if err != nil {
		return err
	}
	m.counts.in.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.wanted() {
		return nil
	}
	return m.decode(now, packet, length)
}

func (m *microphone) receiveRTP(now time.Time, p packet) {
	m.counts.in.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wanted() && !m.reorder.add(now, p, m) {
		m.counts.dropped.Add(1)
	}
}

// inOrder implements packetSink.
func (m *microphone) inOrder(now time.Time, p packet, length, lost time.Duration) {
	if lost = min(lost, longestPacket); !m.live {
		lost = 0 // filler has covered the gap
	}
	if p.faint && m.lull.long() {
		m.skip(now, p.payload, lost+length)
		return
	}
	if len(m.skipped) > 0 && m.ensureDecoder() == nil {
		_, _ = m.decoder.Decode(m.skipped) // only so that the next packet has the one it builds on
		m.skipped = m.skipped[:0]
	}
	m.conceal(now, lost, p.payload)
	if m.decode(now, p.payload, length) != nil {
		m.counts.dropped.Add(1)
	}
}

// skip passes on silence for a packet of room noise, which is not worth decoding.
func (m *microphone) skip(now time.Time, payload []byte, length time.Duration) {
	if m.skipped = append(m.skipped[:0], payload...); m.admit(now, length) {
		m.buffer = appendSilence(m.buffer[:0], Samples(length, m.rate))
		m.deliver(now, m.buffer, m.rate)
	}
}

func (m *microphone) ensureDecoder() (err error) {
	if m.decoder == nil {
		m.decoder, err = NewDecoder(opusRate(m.rate))
	}
	return err
}

func (m *microphone) conceal(now time.Time, lost time.Duration, next []byte) {
	const shortestFrame = 2500 * time.Microsecond
	if lost = lost.Truncate(shortestFrame); lost == 0 || m.decoder == nil || !m.admit(now, lost) {
		return
	}
	if pcm, err := m.decoder.Conceal(lost, next); err == nil {
		m.counts.concealed.Add(int64(max(1, lost/FrameTime)))
		m.deliver(now, pcm, m.decoder.rate)
	}
}

func (m *microphone) decode(now time.Time, packet []byte, length time.Duration) error {
	if !m.admit(now, length) {
		return nil
	}
	if err := m.ensureDecoder(); err != nil {
		return err
	}
	pcm, err := m.decoder.Decode(packet)
	if err == nil {
		m.deliver(now, pcm, m.decoder.rate)
	}
	return err
}

// admit holds the client to about real time, which is what providers bill by.
func (m *microphone) admit(now time.Time, length time.Duration) bool {
	spent := later(m.spent, now.Add(-longestBurst)).Add(length - length/driftShare)
	if spent.After(now) {
		m.counts.dropped.Add(1)
		return false
	}
	m.spent = spent
	return true
}

func (m *microphone) deliver(now time.Time, pcm []int16, rate int) {
	length := Duration(len(pcm), rate)
	// A slow clock is forgiven bit by bit, or it would add up to a gap in mid-speech.
	forgiven := max(0, min(now.Sub(m.fed)-length, length/driftShare))
	m.fed = now.Add(min(m.fed.Sub(now)+length+forgiven, longestSlack))
	m.live = true
	if rate != m.rate {
		m.resampler.tune(rate, m.rate)
		m.resampler.prime()
		m.buffer = m.resampler.Append(m.buffer[:0], pcm)
		pcm = m.buffer
	}
	if pcm = m.guard.filter(now, pcm, m.rate); len(pcm) > 0 {
		m.lull.pass(pcm, m.rate, m.sink)
	}
}

func (m *microphone) tick(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stalled := now.Sub(m.lastTick) > lateGrace/2
	m.lastTick = now
	if m.sink == nil || (m.live && stalled) {
		return // after a stall of our own, the client's sound is waiting to be read
	}
	m.reorder.expire(now, m)
	if m.live && now.Sub(m.fed) <= lateGrace {
		return
	}
	m.stopLive()
	size := Samples(FrameTime, m.rate)
	for m.fed = later(m.fed, now.Add(-longestSlack)); now.Sub(m.fed) >= FrameTime; m.fed = m.fed.Add(Duration(size, m.rate)) {
		m.buffer = appendSilence(m.buffer[:0], size)
		m.lull.pass(m.buffer, m.rate, m.sink)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
