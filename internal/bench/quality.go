package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/hraban/opus"
	"github.com/pion/interceptor"
	"github.com/pion/rtp"
	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const sentenceCount, sentencesPerCall = 48, 8

// link is a network path. Its faults follow from a call's and a frame's numbers,
// so Sayso and the reference lose the same frames.
type link struct {
	name   string
	loss   int // percent
	jitter time.Duration
}

func (l link) fate(call, frame int) (lost bool, delay time.Duration) {
	random := rand.New(rand.NewPCG(uint64(call), uint64(frame)))
	return frame > 0 && random.IntN(100) < l.loss, time.Duration(random.Float64() * float64(l.jitter))
}

// qualityTable sends real speech each way through a call, and through libopus alone.
func (b *benchCmd) qualityTable(ctx context.Context, w io.Writer) error {
	said, err := loadSentences(ctx, sentenceCount)
	if err != nil {
		return err
	}
	const row = "| %-22v | %-26v | %21v | %15v |\n"
	fmt.Fprintf(w, "\n%d recorded sentences over WebRTC, beside libopus's default voice settings at 32 kbit/s with FEC:\n\n", len(said))
	fmt.Fprintf(w, row, "Link", "Sound", "Spectral distance, dB", "Words right, %")
	fmt.Fprintf(w, row, "---", "---", "---", "---")
	for _, l := range []link{{name: "Clean"}, {"5% loss, 40 ms jitter", 5, 40 * time.Millisecond}} {
		heard, err := b.hearOver(ctx, l, slices.Collect(slices.Chunk(said, sentencesPerCall)))
		if err != nil {
			return err
		}
		var accuracy [3]float64
		var recognising errgroup.Group
		for i := range heard {
			recognising.Go(func() (err error) { accuracy[i], err = wordAccuracy(ctx, said, heard[i]); return err })
		}
		if err := recognising.Wait(); err != nil {
			return err
		}
		for i, name := range []string{"The reference", "Sayso, to the provider", "Sayso, to the learner"} {
			fmt.Fprintf(w, row, l.name, name, fmt.Sprintf("%.2f", spectralDistance(said, heard[i])), fmt.Sprintf("%.1f", 100*accuracy[i]))
		}
	}
	return nil
}

// hearOver returns each sentence as it comes out of the reference, at the provider,
// and at the learner. Each direction has calls of its own, since a call guards against echo.
func (b *benchCmd) hearOver(ctx context.Context, l link, groups [][]sentence) (heard [3][][]int16, err error) {
	var mu sync.Mutex
	atProvider, atLearner := make([][]int16, len(groups)), make([][][]byte, len(groups))
	provider := newSwitchboard(2*len(groups), func(i int) emulator.Script {
		if i%2 == 1 {
			return emulator.Script{Model: instantModel, Deaf: true, Speak: func(string, int) []int16 { return reading(groups[i/2]) }}
		}
		return emulator.Script{Model: instantModel, Deaf: true, Speak: func(string, int) []int16 { return make([]int16, frameSize) },
			Tap: func(pcm []int16, _ int) {
				mu.Lock()
				defer mu.Unlock()
				atProvider[i/2] = append(atProvider[i/2], pcm...)
			}}
	})
	listener := httptest.NewServer(provider)
	defer listener.Close()
	defer provider.close()
	s, err := saysoAt(b.Sayso)(ctx, provider.services(listener))
	if err != nil {
		return heard, err
	}
	defer func() { err = s.stop(err) }()

	var talking sync.WaitGroup
	defer talking.Wait()
	for call, group := range groups {
		packets, err := referencePackets(reading(group), l.loss)
		if err != nil {
			return heard, err
		}
		atLearner[call] = make([][]byte, len(packets))
		var answered [2]moment
		listening := &lossy{lost: func(frame int) bool { lost, _ := l.fate(call, frame); return lost }}
		phones := [2]*phone{{sound: frames(reading(group)), onRTP: func(*rtp.Packet) { answered[0].first() }}, {path: listening, onRTP: func(p *rtp.Packet) {
			if answered[1].first(); listening.frame(p.SequenceNumber) < len(packets) {
				atLearner[call][listening.frame(p.SequenceNumber)] = p.Payload
			}
		}}}
		for i, p := range phones {
			provider.next.Store(int64(2*call + i))
			if err = dialSayso(ctx, s, p); err == nil {
				_, err = answered[i].await(ctx)
			}
			if err != nil {
				phones[0].hangup()
				phones[1].hangup()
				return heard, err
			}
		}
		talking.Go(func() {
			l.send(ctx, call, phones[0], packets)
			phones[0].hangup()
			phones[1].hangup()
		})
		heard[0] = append(heard[0], cutApart(group, playBack(packets, listening.lost))...)
	}
	talking.Wait()
	mu.Lock()
	defer mu.Unlock()
	for call, group := range groups {
		heard[1] = append(heard[1], cutApart(group, atProvider[call])...)
		heard[2] = append(heard[2], cutApart(group, playBack(atLearner[call], func(frame int) bool { return atLearner[call][frame] == nil }))...)
	}
	return heard, nil
}

// send plays packets into a phone, late or not at all as the link has it.
func (l link) send(ctx context.Context, call int, p *phone, packets [][]byte) {
	var onTheWay sync.WaitGroup
	began := time.Now()
	for n, packet := range packets {
		sleepUntil(ctx, began.Add(time.Duration(n)*media.FrameTime))
		if lost, delay := l.fate(call, n); !lost {
			onTheWay.Go(func() { time.Sleep(delay); p.speak(n, packet) })
		}
	}
	onTheWay.Wait()
}

// referencePackets encodes as a browser does, knowing the link's loss from the start.
func referencePackets(pcm []int16, loss int) (packets [][]byte, err error) {
	encoder, err := opus.NewEncoder(client.Rate, 1, opus.AppVoIP)
	if err != nil {
		return nil, err
	}
	err = errors.Join(encoder.SetBitrate(32000), encoder.SetInBandFEC(true), encoder.SetPacketLossPerc(loss))
	for frame := range slices.Chunk(pcm, frameSize) {
		packet := make([]byte, 1276)
		n, failed := encoder.Encode(frame, packet)
		packets, err = append(packets, packet[:n]), errors.Join(err, failed)
	}
	return packets, err
}

// playBack is a receiver whose jitter buffer is long enough, and which repairs what it can.
func playBack(packets [][]byte, lost func(frame int) bool) (pcm []int16) {
	decoder, _ := media.NewDecoder(client.Rate) // the rate is one of Opus's own
	for n, packet := range packets {
		var frame []int16 // what fails to decode shows as distance
		switch {
		case !lost(n):
			frame, _ = decoder.Decode(packet)
		case n+1 < len(packets) && !lost(n+1):
			frame, _ = decoder.Conceal(media.FrameTime, packets[n+1])
		default:
			frame, _ = decoder.Conceal(media.FrameTime, nil)
		}
		pcm = append(pcm, frame...)
	}
	return pcm
}

// lossy drops incoming packets before the phone's reports count them.
type lossy struct {
	interceptor.NoOp
	lost  func(frame int) bool
	first *uint16 // sequence number
}

func (l *lossy) frame(sequence uint16) int { return int(sequence - *l.first) }

func (l *lossy) NewInterceptor(string) (interceptor.Interceptor, error) { return l, nil }

func (l *lossy) BindRemoteStream(_ *interceptor.StreamInfo, source interceptor.RTPReader) interceptor.RTPReader {
	return interceptor.RTPReaderFunc(func(buffer []byte, given interceptor.Attributes) (int, interceptor.Attributes, error) {
		for {
			n, attributes, err := source.Read(buffer, given)
			var header rtp.Header
			if err == nil {
				_, err = header.Unmarshal(buffer[:n])
			}
			if err == nil && l.first == nil {
				l.first = &header.SequenceNumber
			}
			if err != nil || !l.lost(l.frame(header.SequenceNumber)) {
				return n, attributes, err
			}
		}
	})
}
