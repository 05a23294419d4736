package media

import (
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
)

// splice joins a source's packets to an outgoing track, so that the client sees
// one run of sequence numbers and timestamps whoever is sending. The source's own
// gaps and order are kept, for the client to repair. Stream.mu guards it.
type splice struct {
	source *Source
	ssrc   uint32
	// What is added to the source's numbers.
	sequence  uint16
	timestamp uint32

	newest  uint16 // the last number that it gave out
	carried int    // how many numbers it has given out
	packet  rtp.Packet
}

// holds reports whether the splice was the last to send on out.
func (s *splice) holds(out *rtpSender) bool {
	return s.source != nil && s.newest == out.packet.SequenceNumber
}

func (s *splice) continues(out *rtpSender, source *Source, p *rtp.Packet) bool {
	return s.holds(out) && s.source == source && s.ssrc == p.SSRC
}

// forward sends p, which plays for length, with a new header: extensions are
// numbered anew on every connection, so the source's would be misread.
func (s *splice) forward(out *rtpSender, source *Source, p *rtp.Packet, now time.Time, length time.Duration, rate int) error {
	if !s.continues(out, source, p) {
		last := out.packet.SequenceNumber
		*s = splice{
			source: source, ssrc: p.SSRC, newest: last,
			sequence: last + 1 - p.SequenceNumber, timestamp: out.origin + ticks(now.Sub(out.epoch), rate) - p.Timestamp,
		}
	}
	header := rtp.Header{Version: 2, Marker: p.Marker, SequenceNumber: p.SequenceNumber + s.sequence, Timestamp: p.Timestamp + s.timestamp}
	if ahead := int(int16(header.SequenceNumber - s.newest)); ahead > 0 {
		s.newest, s.carried = header.SequenceNumber, s.carried+ahead
		// Whoever sends next goes on from the end of this packet.
		out.packet.SequenceNumber, out.epoch, out.origin = s.newest, now, header.Timestamp+ticks(length, rate)
	} else if -ahead >= s.carried {
		return nil // a straggler, whose number belongs to the sender before
	}
	s.packet.Header, s.packet.Payload = header, p.Payload
	return out.write(&s.packet)
}

// report ties out's timestamps to the time of day, which is how a client lines up
// sound and picture. For a source it is the source's own tie, not the packets'
// arrival, so there is none until the source has reported.
func (s *splice) report(out *rtpSender, ssrc uint32, now time.Time, rate int) (*rtcp.SenderReport, bool) {
	mark, known := clockMark{at: out.epoch, timestamp: out.origin}, out.packets > 0
	if s.holds(out) {
		mark, known = s.source.clocks.marks[s.ssrc]
		mark.timestamp += s.timestamp
	}
	return &rtcp.SenderReport{
		SSRC: ssrc, NTPTime: ntpTime(now), RTPTime: mark.timestamp + ticks(now.Sub(mark.at), rate),
		PacketCount: out.packets, OctetCount: out.octets,
	}, known
}

// senderClocks is what a source's reports say of its tracks. One shift takes all
// of them from its clock to ours, so their relation survives.
type senderClocks struct {
	first   uint64 // the NTP time of its first report
	firstAt time.Time
	marks   map[uint32]clockMark // by SSRC
}

type clockMark struct {
	at        time.Time
	timestamp uint32
}

func (c *senderClocks) note(now time.Time, report *rtcp.SenderReport) {
	if c.marks == nil {
		c.first, c.firstAt, c.marks = report.NTPTime, now, map[uint32]clockMark{}
	}
	since := time.Duration(float64(int64(report.NTPTime-c.first)) / (1 << 32) * float64(time.Second))
	c.marks[report.SSRC] = clockMark{at: c.firstAt.Add(since), timestamp: report.RTPTime}
}

// ntpTime is seconds since 1900, with 32 bits of fraction.
func ntpTime(t time.Time) uint64 {
	const unixEpoch = 2208988800
	return uint64(t.Unix()+unixEpoch)<<32 | uint64(t.Nanosecond())<<32/uint64(time.Second)
}

// ticks is d in RTP time, which wraps.
func ticks(d time.Duration, rate int) uint32 { return uint32(d.Microseconds() * int64(rate) / 1e6) }
