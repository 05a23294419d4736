package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
)

const frameSize = client.Rate / int(time.Second/media.FrameTime)

// speech returns a voice-like sound that never pauses or repeats: a buzz that
// wanders in pitch and swells by the syllable, with breath in it.
func speech(length time.Duration) []int16 {
	random := rand.New(rand.NewPCG(1, 1))
	pcm := make([]int16, media.Samples(length, client.Rate))
	var phase float64
	for i := range pcm {
		t := float64(i) / client.Rate
		phase += 2 * math.Pi * (160 + 40*math.Sin(5*t)) / client.Rate
		buzz := 0.1 * random.NormFloat64()
		for harmonic := 1.0; harmonic <= 12; harmonic++ {
			buzz += math.Sin(harmonic*phase) / harmonic
		}
		pcm[i] = int16(buzz * (4000 + 2000*math.Sin(2*math.Pi*4*t)))
	}
	return pcm
}

// roomNoise is what a browser's microphone gives in a quiet room, at about -65 dBFS.
func roomNoise(length time.Duration) []int16 {
	random := rand.New(rand.NewPCG(2, 2))
	pcm := make([]int16, media.Samples(length, client.Rate))
	for i := range pcm {
		pcm[i] = int16(18 * random.NormFloat64())
	}
	return pcm
}

func encode(sound [][]int16) (packets [][]byte, err error) {
	encoder, err := media.NewEncoder(client.Rate)
	for i := 0; i < len(sound) && err == nil; i++ {
		var packet []byte
		packet, err = encoder.Encode(sound[i])
		packets = append(packets, slices.Clone(packet))
	}
	return packets, err
}

func frames(pcm []int16) [][]int16 { return slices.Collect(slices.Chunk(pcm, frameSize)) }

// fingerprint tells one frame of speech from every other.
type fingerprint [8]int16

func fingerprintOf(frame []int16) fingerprint { return fingerprint(frame[frameSize/2:]) }

// numberFrames finds each frame's number by how it will sound at the provider.
// Opus is deterministic, so that is known for WebRTC too.
func numberFrames(sound [][]int16, transport string) (map[fingerprint]int, error) {
	packets, err := encode(sound)
	if err != nil {
		return nil, err
	}
	decoder, err := media.NewDecoder(client.Rate)
	if err != nil {
		return nil, err
	}
	numbers := map[fingerprint]int{}
	for i, frame := range sound {
		if transport == client.WebRTC {
			if frame, err = decoder.Decode(packets[i]); err != nil {
				return nil, err
			}
		}
		numbers[fingerprintOf(frame)] = i
	}
	return numbers, nil
}
