package media

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hraban/opus"
)

const (
	// Rates are in bit/s, and complexity is out of 10. On a lossy link the copies
	// take bits from the speech, and voice mode needs more work to sound as good.
	cleanBitrate, cleanComplexity = 32000, 2
	lossyBitrate, lossyComplexity = 48000, 5
	// opusClock is the rate of RTP time for Opus, whatever the rate of the sound.
	opusClock     = 48000
	largestFrame  = 1276 // bytes: one Opus frame with its header
	longestPacket = 120 * time.Millisecond
)

// opusRate is the nearest rate at or above rate that libopus works in.
func opusRate(rate int) int {
	for _, native := range [...]int{8000, 12000, 16000, 24000} {
		if rate <= native {
			return native
		}
	}
	return opusClock
}

// Encoder turns frames of mono PCM into Opus packets.
type Encoder struct {
	rate   int
	loss   int // percent
	codec  *opus.Encoder
	packet [largestFrame]byte
}

// NewEncoder encodes sound at 8, 12, 16, 24 or 48 kHz for a clean link.
func NewEncoder(rate int) (*Encoder, error) {
	e := &Encoder{rate: rate}
	if err := e.ExpectLoss(0); err != nil {
		return nil, fmt.Errorf("encoding Opus at %d Hz: %w", rate, err)
	}
	return e, nil
}

// ExpectLoss sets the percentage of packets that the link loses. At zero the
// encoder runs in low-delay mode, which is the cheapest. Above, it runs in voice
// mode, where each packet carries a rough copy of the one before.
func (e *Encoder) ExpectLoss(percent int) error {
	lossy := percent > 0
	if e.codec == nil || lossy != (e.loss > 0) {
		mode, bitrate, complexity := opus.AppRestrictedLowdelay, cleanBitrate, cleanComplexity
		if lossy {
			mode, bitrate, complexity = opus.AppVoIP, lossyBitrate, lossyComplexity
		}
		codec, err := opus.NewEncoder(e.rate, 1, mode)
		if err != nil {
			return err
		}
		if err := errors.Join(codec.SetBitrate(bitrate), codec.SetComplexity(complexity), codec.SetInBandFEC(lossy)); err != nil {
			return err
		}
		e.codec = codec
	}
	e.loss = percent
	return e.codec.SetPacketLossPerc(percent)
}

// Encode returns the packet for one frame. It is valid until the next call.
func (e *Encoder) Encode(frame []int16) ([]byte, error) {
	n, err := e.codec.Encode(frame, e.packet[:])
	if err != nil {
		return nil, fmt.Errorf("encoding %d samples at %d Hz: %w", len(frame), e.rate, err)
	}
	return e.packet[:n], nil
}

// Decoder turns Opus packets, mono or stereo, into mono PCM. What its methods
// return is valid until the next call.
type Decoder struct {
	rate  int
	codec *opus.Decoder
	pcm   []int16
}

// NewDecoder decodes to 8, 12, 16, 24 or 48 kHz.
func NewDecoder(rate int) (*Decoder, error) {
	codec, err := opus.NewDecoder(rate, 1)
	if err != nil {
		return nil, fmt.Errorf("decoding Opus at %d Hz: %w", rate, err)
	}
	return &Decoder{rate: rate, codec: codec}, nil
}

// Decode returns the sound in one packet.
func (d *Decoder) Decode(packet []byte) ([]int16, error) {
	length, err := packetTime(packet)
	if err != nil {
		return nil, err
	}
	pcm := d.room(length)
	if _, err := d.codec.Decode(packet, pcm); err != nil {
		return nil, fmt.Errorf("not an Opus packet: %w", err)
	}
	return pcm, nil
}

// Conceal stands in for a lost packet of the given length. If the packet after
// it is given and carries a copy, that is used; if not, the sound is extrapolated.
func (d *Decoder) Conceal(length time.Duration, next []byte) ([]int16, error) {
	pcm := d.room(length)
	if len(next) == 0 {
		return pcm, d.codec.DecodePLC(pcm)
	}
	return pcm, d.codec.DecodeFEC(next, pcm)
}

// room returns a buffer of exact capacity, which is how the binding learns the length.
func (d *Decoder) room(length time.Duration) []int16 {
	n := Samples(length, d.rate)
	d.pcm = slices.Grow(d.pcm[:0], n)
	return d.pcm[:n:n]
}

// packetTime reads how long a packet plays from its header (RFC 6716, section 3.1).
func packetTime(packet []byte) (time.Duration, error) {
	if len(packet) == 0 {
		return 0, errors.New("not an Opus packet: it is empty")
	}
	var frame time.Duration
	switch config := packet[0] >> 3; {
	case config < 12:
		frame = time.Duration([...]int{10, 20, 40, 60}[config%4]) * time.Millisecond
	case config < 16:
		frame = 10 * time.Millisecond << (config % 2)
	default:
		frame = 2500 * time.Microsecond << (config % 4)
	}
	frames := [...]byte{1, 2, 2, 0}[packet[0]%4]
	if frames == 0 && len(packet) > 1 {
		frames = packet[1] % 64
	}
	length := time.Duration(frames) * frame
	if length == 0 || length > longestPacket {
		return 0, errors.New("not an Opus packet: its frame count is impossible")
	}
	return length, nil
}

// frameEncoder follows the rate of the frames and the loss on the link. It
// holds no codec until there is something to say.
type frameEncoder struct{ encoder *Encoder }

func (e *frameEncoder) encode(f frame, loss int) (packet []byte, err error) {
	if e.encoder == nil || e.encoder.rate != f.rate {
		if e.encoder, err = NewEncoder(f.rate); err != nil {
			return nil, err
		}
	}
	if e.encoder.loss != loss {
		if err := e.encoder.ExpectLoss(loss); err != nil {
			return nil, err
		}
	}
	return e.encoder.Encode(f.pcm)
}
