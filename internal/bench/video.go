package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// pictureBytes, 25 times a second, is 2 Mbit/s. A picture ends in the time at which it was sent.
const pictureBytes, stampBytes = 10_000, 8

// videoTable measures the relay of Anam's sound and picture to WebRTC callers.
func (b *benchCmd) videoTable(ctx context.Context, w io.Writer) error {
	talk := speech(warmUp + b.Window + startTime)
	mic, err := encode(frames(roomNoise(time.Second)))
	if err != nil {
		return err
	}
	filler := make([]byte, pictureBytes-stampBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(filler)
	return compare(w, "Anam's avatar talking, with 2 Mbit/s of VP8, to callers on WebRTC", "calls", []int{2, 20}, func(calls int, report reporter) error {
		c := newCast("anam", emulator.Script{Deaf: true, Speak: func(string, int) []int16 { return talk }})
		c.voice.(*anamemu.Server).SetQuirks(anamemu.Quirks{Codec: webrtc.MimeTypeVP8, Picture: func(frame []byte) []byte {
			return binary.BigEndian.AppendUint64(slices.Concat(frame, filler[len(frame):]), uint64(time.Now().UnixNano()))
		}})
		return b.perform(ctx, c, func(s *server, _ *client.Client) error {
			var v viewers
			idle, err := s.usage()
			ctx, hangup := context.WithCancel(ctx)
			defer v.callers.Wait()
			defer hangup()
			for i := 0; i < calls && err == nil; i++ {
				err = v.add(ctx, s, mic)
			}
			if err != nil {
				return err
			}
			from := time.Now().Add(warmUp)
			v.watch(from, b.Window)
			cpu, mib, err := s.watch(ctx, from, b.Window, calls)
			hangup()
			v.callers.Wait()
			report("CPU", fmt.Sprintf("%.1f", cpu))
			report("MiB a call", fmt.Sprintf("%.1f", (mib-idle.mib)/float64(calls)))
			report("Pictures a second", fmt.Sprintf("%.1f", float64(len(v.delays))/b.Window.Seconds()/float64(calls)))
			report("A picture's delay, p50 / p99", spread(v.delays, 99))
			report("Packets lost", fmt.Sprintf("%d of %d", v.lost, v.lost+v.packets))
			return err
		})
	})
}

// viewers count the picture's packets within a window.
type viewers struct {
	callers sync.WaitGroup

	mu            sync.Mutex
	from, until   time.Time
	packets, lost int
	delays        []time.Duration
}

func (v *viewers) watch(from time.Time, window time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.from, v.until = from, from.Add(window)
}

// add places a call that sends mic over and over, until ctx ends.
func (v *viewers) add(ctx context.Context, s *server, mic [][]byte) error {
	const opus = 111
	var last uint16
	p := &phone{watches: true, onRTP: func(packet *rtp.Packet) {
		if packet.PayloadType != opus {
			v.see(packet, int(int16(packet.SequenceNumber-last))-1)
			last = packet.SequenceNumber
		}
	}}
	if err := dialSayso(ctx, s, p); err != nil {
		p.hangup()
		return err
	}
	v.callers.Go(func() {
		defer p.hangup()
		for n, began := 0, time.Now(); ctx.Err() == nil; n++ {
			sleepUntil(ctx, began.Add(time.Duration(n)*media.FrameTime))
			p.speak(n, mic[n%len(mic)])
		}
	})
	return nil
}

func (v *viewers) see(packet *rtp.Packet, skipped int) {
	now := time.Now()
	v.mu.Lock()
	defer v.mu.Unlock()
	if now.Before(v.from) || now.After(v.until) {
		return
	}
	v.packets, v.lost = v.packets+1, v.lost+skipped
	if packet.Marker {
		sent := binary.BigEndian.Uint64(packet.Payload[len(packet.Payload)-stampBytes:])
		v.delays = append(v.delays, now.Sub(time.Unix(0, int64(sent))))
	}
}
