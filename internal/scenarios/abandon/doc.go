// Package abandon tests that calls which are left without a goodbye leave nothing
// behind. It has a process to itself, because it counts goroutines, descriptors and heap.
package abandon
