// Package manual searches and reads Sayso's own documentation, section by section.
package manual

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/pasted"
)

// Section is a heading and the text up to the next one.
type Section struct {
	// Address is "page" for a page's opening, and otherwise "page#heading", as in a link.
	Address string
	// Trail is the headings from the page's title down to this one.
	Trail []string
	// Text is Markdown, and begins with the heading.
	Text string
}

// Manual is a set of pages and their index. It does not change.
type Manual struct {
	sections []Section // page by page
	index    index
}

// New reads every file of pages as Markdown.
func New(pages fs.FS) (*Manual, error) {
	m := &Manual{}
	err := fs.WalkDir(pages, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(pages, name)
		m.sections = append(m.sections, split(strings.TrimSuffix(name, ".md"), string(text))...)
		return err
	})
	m.index = newIndex(m.sections)
	return m, err
}

var (
	headingLine = regexp.MustCompile(`^(#{1,6}) +(.+)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchor is the name that GitHub gives a heading, which the pages' own links use.
func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func split(page, text string) []Section {
	sections := []Section{{Address: page, Trail: []string{page}}}
	start, at, inCode, uses := 0, 0, false, map[string]int{}
	for line := range strings.Lines(text) {
		last := &sections[len(sections)-1]
		inCode = inCode != strings.HasPrefix(strings.TrimSpace(line), "```")
		switch heading := headingLine.FindStringSubmatch(strings.TrimRight(line, " \r\n")); {
		case heading == nil || inCode:
		case at == 0:
			last.Trail = heading[2:]
		default:
			name := anchor(heading[2])
			if uses[name]++; uses[name] > 1 {
				name = fmt.Sprint(name, "-", uses[name]-1)
			}
			above := last.Trail[:max(1, min(len(heading[1])-1, len(last.Trail)))]
			last.Text, start = text[start:at], at
			sections = append(sections, Section{Address: page + "#" + name, Trail: slices.Concat(above, heading[2:])})
		}
		at += len(line)
	}
	sections[len(sections)-1].Text = text[start:]
	return sections
}

// Read returns a page, or a section with those under it. It takes an address as the pages' links give it, too.
func (m *Manual) Read(address string) (string, error) {
	page, heading, _ := strings.Cut(strings.ToLower(pasted.Trim(address)), "#")
	page = strings.TrimSuffix(strings.TrimPrefix(path.Clean("/" + page)[1:], "docs/"), ".md")
	sections := m.from(page)
	if sections == nil {
		return "", fmt.Errorf("the manual has no such page. Its pages are:\n%s", m.Contents())
	}
	if heading != "" && anchor(heading) != anchor(sections[0].Trail[0]) {
		whole := sections
		if sections = m.from(page + "#" + anchor(heading)); sections == nil {
			return "", fmt.Errorf("the page has no such section. Its sections are:\n%s", list(whole))
		}
	}
	var text strings.Builder
	for _, s := range sections {
		text.WriteString(s.Text)
	}
	return strings.TrimSpace(text.String()), nil
}

// from returns the section with this address and those under it, or nil.
func (m *Manual) from(address string) []Section {
	first := slices.IndexFunc(m.sections, func(s Section) bool { return s.Address == address })
	if first < 0 {
		return nil
	}
	end := first + 1
	for end < len(m.sections) && len(m.sections[end].Trail) > len(m.sections[first].Trail) {
		end++
	}
	return m.sections[first:end]
}

// Contents lists the pages and their titles.
func (m *Manual) Contents() string {
	return list(slices.DeleteFunc(slices.Clone(m.sections), func(s Section) bool { return len(s.Trail) > 1 }))
}

func list(sections []Section) string {
	lines := make([]string, len(sections))
	for i, s := range sections {
		lines[i] = "- " + s.Address + ": " + s.Trail[len(s.Trail)-1]
	}
	return strings.Join(lines, "\n")
}
