// Package docs carries the manual into the binary.
package docs

import "embed"

// Pages is the manual, in Markdown.
//
//go:embed *.md providers/*.md
var Pages embed.FS
