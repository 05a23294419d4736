package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/pion/rtp"

	"github.com/sayso-voice/sayso/internal/batch"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const (
	// A frame is on time if it is audible and no more than allowedLateness behind the call's best pace.
	allowedLateness = 200 * time.Millisecond
	heldShare       = 0.999
	// longestPlacing bounds the time to place a step's calls, and so how much speech they need.
	longestPlacing = 3 * time.Minute
	// ownAddress is that of the namespace's one interface: LiveKit's ICE skips loopback.
	ownAddress   = "192.0.2.1"
	inNamespace  = "BENCH_IN_NAMESPACE"
	namespaceSet = "ip link set lo up && ip link add near type veth peer name far && ip addr add " + ownAddress + "/24 dev near && " +
		`ip link set near up && ip link set far up && exec "$@"`
)

// capacityTable adds WebRTC calls until frames are late. It runs in namespaces of
// its own, which have no route out and take every process with them when they end.
func (b *benchCmd) capacityTable(ctx context.Context, w io.Writer) error {
	if os.Getenv(inNamespace) == "" {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		again := exec.CommandContext(ctx, "unshare", append([]string{"--user", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", //nolint:gosec // this program
			"sh", "-c", namespaceSet, "sh", self}, os.Args[1:]...)...)
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), inNamespace+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin"), w, os.Stderr
		return again.Run()
	}
	// The emulators then leave more of the machine to either server, and add at most 5 ms.
	stop, err := batch.Start()
	if err != nil {
		return err
	}
	defer stop()
	defer collectSeldom()()
	const row = "| %-14v | %5v | %7v | %-15v | %-18v | %-10v | %-4v |\n"
	fmt.Fprint(w, "\nWebRTC calls held, with speech both ways through the OpenAI emulator:\n\n")
	fmt.Fprintf(w, row, "Server", "Calls", "CPU", "MiB idle + call", "% on time, up/down", "Worst call", "Held")
	fmt.Fprintf(w, row, "---", "---", "---", "---", "---", "---", "---")
	for _, c := range []struct {
		name  string
		start starter
		dial  dialler
		steps []int
	}{{"LiveKit Agents", b.startLiveKit, dialLiveKit, b.LiveKitCalls}, {"Sayso", saysoAt(b.Sayso), dialSayso, b.HeldCalls}} {
		for _, calls := range c.steps {
			r, err := measureHeld(ctx, c.start, c.dial, calls, b.Window)
			if err != nil {
				return fmt.Errorf("%s, %d calls: %w", c.name, calls, err)
			}
			held := min(r.up, r.down) >= heldShare
			fmt.Fprintf(w, row, c.name, calls, fmt.Sprintf("%.2f", r.cpu), fmt.Sprintf("%.0f + %.2f", r.idleMiB, r.callMiB),
				fmt.Sprintf("%.2f / %.2f", 100*r.up, 100*r.down), fmt.Sprintf("%.1f", 100*r.worst), map[bool]string{true: "yes", false: "no"}[held])
			if !held {
				break
			}
		}
	}
	return nil
}

// pulse notes when each frame of one direction of a call arrived.
type pulse struct {
	mu      sync.Mutex
	arrived []time.Time
	audible []bool
	packets [][]byte // are decoded afterwards, so as not to load the machine
	partial []int16
}

func (p *pulse) tap(pcm []int16, _ int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.partial = append(p.partial, pcm...); len(p.partial) >= frameSize; p.partial = slices.Delete(p.partial, 0, frameSize) {
		p.arrived, p.audible = append(p.arrived, time.Now()), append(p.audible, media.Level(p.partial[:frameSize]) > audibleLevel)
	}
}

func (p *pulse) packet(packet *rtp.Packet) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(packet.Payload) > 0 {
		p.arrived, p.packets = append(p.arrived, time.Now()), append(p.packets, packet.Payload)
	}
}

func (p *pulse) begun() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.arrived) > 0
}

// onTime counts the good frames among the total that were due from a moment on.
func (p *pulse) onTime(from time.Time, total int) (good int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, _ := slices.BinarySearchFunc(p.arrived, from, time.Time.Compare)
	decoder, _ := media.NewDecoder(client.Rate) // the rate is one of Opus's own
	for i, packet := range p.packets {
		var pcm []int16
		if i >= first-warmUpFrames {
			pcm, _ = decoder.Decode(packet) // what does not decode is not audible
		}
		p.audible = append(p.audible, len(pcm) > 0 && media.Level(pcm) > audibleLevel)
	}
	behind := make([]time.Duration, min(total, len(p.arrived)-first))
	for i := range behind {
		behind[i] = p.arrived[first+i].Sub(from) - time.Duration(i)*media.FrameTime
	}
	for i, pace := 0, slices.Min(append(slices.Clone(behind), allowedLateness)); i < len(behind); i++ {
		if p.audible[first+i] && behind[i]-pace <= allowedLateness {
			good++
		}
	}
	return good
}

type heldResult struct{ cpu, idleMiB, callMiB, up, down, worst float64 }

func measureHeld(ctx context.Context, start starter, dial dialler, calls int, window time.Duration) (r heldResult, err error) {
	const loop = 10 * time.Second
	sound := speech(loop)
	packets, err := encode(frames(sound))
	if err != nil {
		return r, err
	}
	sound = slices.Repeat(sound, int((longestPlacing+window)/loop)+1)
	up, down := make([]pulse, calls), make([]pulse, calls)
	provider := newSwitchboard(calls, func(i int) emulator.Script {
		return emulator.Script{Model: instantModel, Deaf: true, Pace: media.FrameTime, Tap: up[i].tap, Speak: func(string, int) []int16 { return sound }}
	})
	listener := httptest.NewServer(provider)
	defer listener.Close()
	defer provider.close()
	s, err := start(ctx, provider.services(listener))
	if err != nil {
		return r, err
	}
	defer func() { err = s.stop(err) }()
	idle, err := s.settled(ctx)

	talk, hush := context.WithCancel(ctx)
	var talking sync.WaitGroup
	defer talking.Wait()
	defer hush()
	epoch := time.Now()
	for i := 0; i < calls && err == nil; i++ {
		provider.next.Store(int64(i))
		p := &phone{onRTP: down[i].packet}
		if err = dial(ctx, s, p); err != nil {
			p.hangup()
			break
		}
		talking.Go(func() {
			defer p.hangup()
			from := epoch.Add(time.Since(epoch).Truncate(media.FrameTime) + media.FrameTime*time.Duration(i)/time.Duration(calls))
			for n := 0; talk.Err() == nil; n++ {
				time.Sleep(time.Until(from.Add(time.Duration(n) * media.FrameTime)))
				p.speak(n, packets[n%len(packets)])
			}
		})
		for placed := time.Now(); !up[i].begun() || !down[i].begun(); time.Sleep(media.FrameTime / 4) {
			if time.Since(placed) > startTime || time.Since(epoch) > longestPlacing || ctx.Err() != nil {
				return r, ctx.Err() // a call with no sound is not held
			}
		}
	}
	if client.Status(err) == http.StatusTooManyRequests {
		return r, nil // a server that says it is full has not held the calls
	} else if err != nil {
		return r, err
	}
	from, total := time.Now().Add(2*warmUp), int(window/media.FrameTime)
	var mib float64
	r.cpu, mib, err = s.watch(ctx, from, window, calls)
	r.idleMiB, r.callMiB = idle.mib, (mib-idle.mib)/float64(calls)
	sleepUntil(ctx, time.Now().Add(drainTime))
	hush()
	talking.Wait()
	r.worst = 1
	for i := range calls {
		up, down := float64(up[i].onTime(from, total))/float64(total), float64(down[i].onTime(from, total))/float64(total)
		r.up, r.down, r.worst = r.up+up/float64(calls), r.down+down/float64(calls), min(r.worst, up, down)
	}
	return r, err
}

// settled waits until a server has done with starting up, and returns its usage then.
func (s *server) settled(ctx context.Context) (usage, error) {
	const busy = 50 // milliseconds a second
	for range startTime / time.Second {
		if cpu, _, err := s.watch(ctx, time.Now(), time.Second, 1); err != nil || cpu < busy {
			break
		}
	}
	return s.usage()
}
