package media

import (
	"slices"
	"time"
)

const (
	// reorderWait is how long packets wait for an earlier one that is missing.
	reorderWait = 60 * time.Millisecond
	mostHeld    = 16
	// farBehind packets are no stragglers: the sender has started its numbers anew.
	farBehind = 200
)

// packet is the part of an RTP packet that matters here.
type packet struct {
	sequence  uint16
	timestamp uint32
	payload   []byte
	faint     bool // its sender says so
	arrived   time.Time
}

// packetSink takes Opus packets in order, each with the time lost just before it.
type packetSink interface {
	inOrder(now time.Time, p packet, length, lost time.Duration)
}

// reorderer puts RTP packets in order. It delays only those that follow a gap.
type reorderer struct {
	started   bool
	sequence  uint16 // expected next
	timestamp uint32 // expected next
	skipped   bool   // a packet has been given up on since the last sound
	held      []packet
	spare     [][]byte
}

func (r *reorderer) reset() { *r = reorderer{} }

// add takes a packet, whose payload the caller may reuse. It reports false for
// a duplicate and for one that was given up on.
func (r *reorderer) add(now time.Time, p packet, sink packetSink) bool {
	if !r.started || r.distance(p) < -farBehind {
		*r = reorderer{started: true, sequence: p.sequence, timestamp: p.timestamp}
	}
	at, duplicate := slices.BinarySearchFunc(r.held, r.distance(p), func(h packet, d int) int { return r.distance(h) - d })
	switch {
	case duplicate || r.distance(p) < 0:
		return false
	case r.distance(p) == 0:
		r.release(now, p, sink)
	default:
		var buffer []byte
		if last := len(r.spare) - 1; last >= 0 {
			buffer, r.spare = r.spare[last], r.spare[:last]
		}
		p.payload, p.arrived = append(buffer, p.payload...), now
		r.held = slices.Insert(r.held, at, p)
	}
	r.expire(now, sink)
	return true
}

// expire releases the packets that are next in line or have waited long enough.
func (r *reorderer) expire(now time.Time, sink packetSink) {
	overdue := func(p packet) bool { return now.Sub(p.arrived) >= reorderWait }
	for len(r.held) > 0 && (r.distance(r.held[0]) == 0 || len(r.held) > mostHeld || slices.ContainsFunc(r.held, overdue)) {
		p := r.held[0]
		r.release(now, p, sink)
		r.held, r.spare = slices.Delete(r.held, 0, 1), append(r.spare, p.payload[:0])
	}
}

func (r *reorderer) distance(p packet) int { return int(int16(p.sequence - r.sequence)) }

func (r *reorderer) release(now time.Time, p packet, sink packetSink) {
	r.skipped = r.skipped || p.sequence != r.sequence
	r.sequence = p.sequence + 1
	length, err := packetTime(p.payload)
	if err != nil {
		return // padding or a keep-alive: it has a number but no sound
	}
	var lost time.Duration
	if r.skipped {
		lost = Duration(max(0, int(int32(p.timestamp-r.timestamp))), opusClock)
	}
	r.timestamp, r.skipped = p.timestamp+uint32(Samples(length, opusClock)), false
	sink.inOrder(now, p, length, lost)
}
