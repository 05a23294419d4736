package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// What a browser goes on to fetch: a page's links and scripts, and a script's static imports.
var (
	linked   = regexp.MustCompile(`(?:href|src)="\.\./([^"]+\.(?:js|css))"`)
	imported = regexp.MustCompile(`(?:from|import)"\./([^"]+)"`)
)

func (b *benchCmd) sizeTable(ctx context.Context, w io.Writer) (err error) {
	sayso, err := saysoAt(b.Sayso)(ctx, services{provider: "offline"})
	if err != nil {
		return err
	}
	defer func() { err = sayso.stop(err) }()

	const row = "| %-26v | %5v | %10v | %6v |\n"
	fmt.Fprint(w, "\nWhat a partner's page downloads, gzipped, in KB of 1,000 bytes:\n\n")
	fmt.Fprintf(w, row, "Download", "Files", "KB", "Budget")
	fmt.Fprintf(w, row, "---", "---", "---", "---")
	for _, download := range []struct {
		name   string
		roots  []string
		budget int
	}{
		{"Loader", []string{"widget.js"}, 4},
		// The worklet is fetched only if the call falls back to the WebSocket.
		{"All for a first call", []string{"widget.js", "bubble.html", "worklet.js"}, 45},
	} {
		sizes := map[string]int{}
		total, err := fetchAll(ctx, sayso.url, download.roots, sizes)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, row, download.name, len(sizes), fmt.Sprintf("%.1f", float64(total)/1000), download.budget)
	}
	return nil
}

// fetchAll downloads the files not yet in sizes, and all that they need, and returns the bytes that took.
func fetchAll(ctx context.Context, server string, names []string, sizes map[string]int) (total int, _ error) {
	for _, name := range names {
		if _, done := sizes[name]; done {
			continue
		}
		text, size, err := fetch(ctx, server+"/"+name)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		sizes[name] = size
		var needed []string
		for _, match := range append(linked.FindAllSubmatch(text, -1), imported.FindAllSubmatch(text, -1)...) {
			needed = append(needed, string(match[1]))
		}
		more, err := fetchAll(ctx, server, needed, sizes)
		if err != nil {
			return 0, err
		}
		total += size + more
	}
	return total, nil
}

// fetch returns a file, and the size of the body that carried it.
func fetch(ctx context.Context, url string) (text []byte, size int, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Accept-Encoding", "gzip") // asking for it keeps net/http from unpacking it
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, 0, fmt.Errorf("the server answered %s", response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil || response.Header.Get("Content-Encoding") != "gzip" {
		return body, len(body), err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, 0, err
	}
	text, err = io.ReadAll(unpacker)
	return text, len(body), err
}
