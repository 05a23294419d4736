package media

import "sync"

// block, with its header, fills an 8 KiB allocation.
type block struct {
	next     *block
	from, to int
	pcm      [4080]int16
}

var spareBlocks = sync.Pool{New: func() any { return new(block) }}

// sampleQueue holds sound in blocks, so that a long reply is never copied to
// grow and gives its memory back as it plays.
type sampleQueue struct{ first, last *block }

func (q *sampleQueue) empty() bool { return q.first == nil }

func (q *sampleQueue) push(pcm []int16) {
	for len(pcm) > 0 {
		if q.empty() || q.last.to == len(q.last.pcm) {
			b, _ := spareBlocks.Get().(*block)
			if q.empty() {
				q.first = b
			} else {
				q.last.next = b
			}
			q.last = b
		}
		n := copy(q.last.pcm[q.last.to:], pcm)
		q.last.to += n
		pcm = pcm[n:]
	}
}

// peek returns up to n of the oldest samples. The queue must not be empty.
func (q *sampleQueue) peek(n int) []int16 {
	b := q.first
	return b.pcm[b.from:min(b.from+n, b.to)]
}

// discard drops the n samples that peek returned.
func (q *sampleQueue) discard(n int) {
	b := q.first
	if b.from += n; b.from < b.to {
		return
	}
	if q.first = b.next; q.first == nil {
		q.last = nil
	}
	b.next, b.from, b.to = nil, 0, 0
	spareBlocks.Put(b)
}
