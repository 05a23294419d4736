// Package scenarios tests the whole server through its public protocol: the real
// adapters against their emulators, a real MCP server and a real database. Most
// run on an in-memory network and a fake clock, where a 45 s wait costs a moment.
package scenarios
