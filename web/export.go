package web

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

// exportFormat writes a thread in pieces, so that none of it need be held.
type exportFormat struct {
	contentType, extension string
	head                   func(realtime.Thread) string
	entry                  func(realtime.TranscriptEntry) string
	between, tail          string
}

var exportFormats = map[string]exportFormat{
	"markdown": {contentType: "text/markdown; charset=utf-8", extension: "md", head: markdownHead, entry: markdownEntry},
	"json": {contentType: "application/json", extension: "json", between: ",", tail: "\n]}\n",
		head:  func(t realtime.Thread) string { return `{"thread":` + asJSON(t) + `,"entries":[` },
		entry: func(e realtime.TranscriptEntry) string { return "\n" + asJSON(e) }},
}

func asJSON(v any) string {
	encoded, _ := json.Marshal(v) // text and times always encode
	return string(encoded)
}

func (s *Server) exportThread(w http.ResponseWriter, r *http.Request) error {
	thread, err := s.Engine.Thread(r.Context(), api.SignedIn(r.Context()).Learner, r.PathValue("id"))
	if err != nil {
		return err
	}
	format, ok := exportFormats[cmp.Or(r.URL.Query().Get("format"), "markdown")]
	if !ok {
		return fault.New(fault.Invalid, "format must be markdown or json")
	}
	w.Header().Set("Content-Type", format.contentType)
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="thread-%s.%s"`, thread.ID, format.extension))
	out, between := bufio.NewWriter(w), ""
	_, _ = out.WriteString(format.head(thread)) // a failure comes back from the next write
	for entry, err := range s.Engine.Transcript(r.Context(), thread) {
		if err == nil {
			_, err = out.WriteString(between + format.entry(entry))
		}
		if between = format.between; err != nil {
			s.Log.Warn("an export broke off", "error", err)
			panic(http.ErrAbortHandler) // so that a part does not pass for the whole
		}
	}
	_, _ = out.WriteString(format.tail)
	_ = out.Flush() // the client may have left
	return nil
}

const exportTime = "2006-01-02 15:04:05 UTC"

func markdownHead(t realtime.Thread) string {
	return fmt.Sprintf("# %s\n\nA conversation with the AI assistant %s, begun %s.\n",
		inline(cmp.Or(t.Title, "Conversation")), inline(t.Assistant), t.CreatedAt.Format(exportTime))
}

func markdownEntry(e realtime.TranscriptEntry) string {
	heading := func(who string) string { return fmt.Sprintf("\n## %s, %s\n\n", who, e.At.Format(time.DateTime)) }
	var result string
	if e.Result != "" {
		result = "\n" + fenced("text", e.Result)
	}
	switch e.Role {
	case "tool":
		who := "Tool"
		if e.Agent != "" {
			who += " of " + inline(e.Agent)
		}
		return heading(who) + fmt.Sprintf("%s of %s. Decision: %s. Outcome: %s.\n\n", inline(e.Tool), inline(e.Connector),
			inline(cmp.Or(e.Decision, "pending")), inline(e.Outcome)) + fenced("json", e.Arguments) + result
	case "activity":
		return heading("Task for "+inline(e.Agent)) + quoted(e.Text) + fmt.Sprintf("\nOutcome: %s.\n", e.Outcome) + result
	case "plan":
		return heading("Plan") + quoted(e.Text) + fmt.Sprintf("\nOutcome: %s.\n\n", e.Outcome) + markdownSteps(e.Steps)
	}
	who := map[string]string{"user": "You", "assistant": "Assistant", "notice": "Notice"}[e.Role]
	if e.Interrupted {
		who += " (interrupted)"
	}
	return heading(who) + quoted(e.Text)
}

func markdownSteps(steps []realtime.PlanStep) string {
	var list strings.Builder
	for _, step := range steps {
		who := step.Assistant
		if len(step.DependsOn) > 0 {
			who += ", after " + strings.Join(step.DependsOn, ", ")
		}
		fmt.Fprintf(&list, "- Step %s, %s (%s): %s. Task: %s\n", inline(step.ID), inline(step.Title), inline(who), step.Status, inline(step.Task))
	}
	return list.String()
}

var (
	markup      = escaper("\\`*_[]<>&#|~$")
	blockMarker = regexp.MustCompile(`^(\d*)([-+=.):])`)
	lineBreak   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	backticks   = regexp.MustCompile("`+")
)

// escaper puts a backslash before each of marks.
func escaper(marks string) *strings.Replacer {
	var pairs []string
	for mark := range strings.SplitSeq(marks, "") {
		pairs = append(pairs, mark, `\`+mark)
	}
	return strings.NewReplacer(pairs...)
}

// inline escapes text that goes within a line.
func inline(text string) string {
	return markup.Replace(strings.Join(strings.Fields(text), " "))
}

// quoted sets text in a block quote, where it cannot pass for another speaker, and escapes it.
func quoted(text string) string {
	lines := strings.Split(lineBreak.Replace(text), "\n")
	for i, line := range lines {
		words := strings.TrimLeft(line, " \t")
		indent := strings.Repeat("\u00a0", len(line)-len(words)) // spaces would begin a code block
		lines[i] = "> " + indent + blockMarker.ReplaceAllString(markup.Replace(words), `$1\$2`)
	}
	return strings.Join(lines, "  \n") + "\n"
}

// fenced sets text in a code block whose fence is longer than any in it.
func fenced(language, text string) string {
	length := 3
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	fence := strings.Repeat("`", length)
	return fence + language + "\n" + text + "\n" + fence + "\n"
}
