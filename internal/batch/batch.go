// Package batch gathers the wake-ups of sockets that carry sound. Go wakes a
// thread for every packet, which costs more than the frame's own work. So these
// sockets are taken from Go's poller, and a busy process looks at them all once
// a beat. Only Linux has this; elsewhere the sockets stay as they are.
package batch

import "time"

const (
	// beat is about the longest that a packet waits to be noticed.
	beat = 4 * time.Millisecond
	// Below busyAt events a second there is little to gather, so none waits.
	busyAt = 400
)
