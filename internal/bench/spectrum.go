package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
)

// spectralDistance is the root-mean-square difference, in dB, between the energies
// of 24 bands from 100 Hz to 7 kHz, averaged over the frames in which there is speech.
func spectralDistance(said []sentence, heard [][]int16) float64 {
	const size, bands, lowest, highest, speaking = 512, 24, 100.0, 7000.0, 200
	const floor = 1e5 // about -65 dBFS, below which nobody hears a difference
	transform, samples := fourier.NewFFT(size), make([]float64, size)
	mel := func(hz float64) float64 { return math.Log(1 + hz/700) }
	energies := func(pcm []int16) (energy [bands]float64) {
		for i := range samples {
			samples[i] = float64(pcm[i])
		}
		for bin, c := range transform.Coefficients(nil, window.Hann(samples)) {
			if hz := transform.Freq(bin) * client.Rate; hz >= lowest && hz < highest {
				energy[int(bands*(mel(hz)-mel(lowest))/(mel(highest)-mel(lowest)))] += real(c)*real(c) + imag(c)*imag(c)
			}
		}
		return energy
	}
	var sum, count float64
	for i, s := range said {
		for at := 0; at+size <= len(s.pcm); at += size / 2 {
			if media.Level(s.pcm[at:at+size]) < speaking {
				continue
			}
			var squares float64
			got := energies(heard[i][at:])
			for band, want := range energies(s.pcm[at:]) {
				squares += math.Pow(10*math.Log10((got[band]+floor)/(want+floor)), 2)
			}
			sum, count = sum+math.Sqrt(squares/bands), count+1
		}
	}
	return sum / count
}

// cutApart finds each sentence of a reading in what was heard of it, to the sample.
func cutApart(said []sentence, heard []int16) (pieces [][]int16) {
	const reach, stride = 2 * frameSize, 8
	onset := func(pcm []int16) int {
		return slices.IndexFunc(pcm, func(v int16) bool { return v > 2000 || v < -2000 })
	}
	heard = slices.Concat(heard, make([]int16, len(reading(said))))
	at := max(reach, onset(heard)-onset(said[0].pcm))
	for _, s := range said {
		var best, bestAt int
		for from := at - reach; from <= at+reach; from++ {
			var likeness int
			for i := 0; i < len(s.pcm); i += stride {
				likeness += int(s.pcm[i]) * int(heard[from+i])
			}
			if likeness >= best {
				best, bestAt = likeness, from
			}
		}
		pieces, at = append(pieces, heard[bestAt:bestAt+len(s.pcm)]), bestAt+len(s.pcm)
	}
	return pieces
}

// reading is the sentences in a row, in whole frames, with a second of silence at each end.
func reading(said []sentence) []int16 {
	pcm := make([]int16, client.Rate)
	for _, s := range said {
		pcm = append(pcm, s.pcm...)
	}
	return append(pcm, make([]int16, client.Rate-len(pcm)%frameSize)...)
}
