package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
)

type barGroup struct {
	title string
	bars  []*contender
}

// drawChart draws each contender's median CPU as a bar, and its range as a line.
func drawChart(path string, groups []barGroup) error {
	const width, left, longest, line = 720, 170, 490.0, 22
	var most float64
	for _, group := range groups {
		for _, c := range group.bars {
			most = max(most, slices.Max(c.cpu))
		}
	}
	x := func(cpu float64) float64 { return left + longest*cpu/most }
	var body bytes.Buffer
	y := line
	for _, group := range groups {
		y += 3 * line / 2
		fmt.Fprintf(&body, `<text x="16" y="%d" font-weight="600">%s</text>`+"\n", y, group.title)
		for _, c := range group.bars {
			y += line
			colour := "#a3abb8"
			if strings.HasPrefix(c.name, "Sayso") {
				colour = "#4f6bed"
			}
			fmt.Fprintf(&body, `<text x="16" y="%d">%s</text><rect x="%d" y="%d" width="%.0f" height="16" rx="2" fill="%s"/>`,
				y, c.name, left, y-13, x(c.medianCPU())-left, colour)
			fmt.Fprintf(&body, `<path d="M%.0f %dH%.0f" stroke="#1c2330"/><text x="%.0f" y="%d">%.1f</text>`+"\n",
				x(slices.Min(c.cpu)), y-5, x(slices.Max(c.cpu)), x(slices.Max(c.cpu))+8, y, c.medianCPU())
		}
	}
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="system-ui, sans-serif" font-size="13" fill="#1c2330">
<rect width="100%%" height="100%%" rx="8" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="600">CPU milliseconds per call per second (less is better)</text>
%s</svg>
`, width, y+line, &body), 0o600)
}
