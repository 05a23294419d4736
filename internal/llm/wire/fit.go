package wire

import (
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Sizes are in bytes. No tokenizer is at hand, so a token counts as three,
// which is cautious for prose; a vendor's complaint corrects the rest.
const (
	bytesPerToken = 3
	partOverhead  = 24
)

func (p Part) size() int {
	size := partOverhead + len(p.Text)
	if p.Call != nil {
		size += len(p.Call.Name) + len(p.Call.Arguments)
	}
	if p.Result != nil {
		size += len(p.Result.Output)
	}
	return size
}

func (t Turn) size() int { return sum(t.Parts, Part.size) }

func (p Prompt) size() int {
	return len(p.Instructions) + sum(p.Turns, Turn.size) + sum(p.Tools, func(t Tool) int { return t.size })
}

func sum[T any](items []T, size func(T) int) (total int) {
	for _, item := range items {
		total += size(item)
	}
	return total
}

// fit drops the oldest exchanges until p is within room, and then shortens the
// results of the last one. The instructions and the user's last words stay whole.
func (p Prompt) fit(room int) Prompt {
	excess := p.size() - room
	if excess <= 0 {
		return p
	}
	// Cutting in strides keeps the start, and so the vendor's cache, for many turns.
	stride := room/4 + 1
	wanted := (excess + stride - 1) / stride * stride
	start, dropped, passed := 0, 0, 0
	for i, turn := range p.Turns {
		if turn.Role == llm.RoleUser {
			if start, dropped = i, passed; dropped >= wanted {
				break
			}
		}
		passed += turn.size()
	}
	p.Turns = p.Turns[start:]
	if dropped < excess {
		p.Turns = shortenResults(p.Turns, excess-dropped)
	}
	return p
}

// shortenResults frees excess bytes if it can, from the oldest results first.
func shortenResults(turns []Turn, excess int) []Turn {
	const (
		mark  = "\n[cut to fit the model's context]"
		least = 256
	)
	turns = slices.Clone(turns)
	for i := range turns {
		turns[i].Parts = slices.Clone(turns[i].Parts)
		for j, part := range turns[i].Parts {
			if excess <= 0 || part.Result == nil || len(part.Result.Output) <= least+len(mark) {
				continue
			}
			short := *part.Result
			keep := max(least, len(short.Output)-excess-len(mark))
			short.Output = strings.ToValidUTF8(short.Output[:keep], "") + mark
			excess -= len(part.Result.Output) - len(short.Output)
			turns[i].Parts[j].Result = &short
		}
	}
	return turns
}
