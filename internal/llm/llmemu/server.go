// Package llmemu has strict emulators of the text models' wire formats. Each
// decodes a vendor's request for a scripted model, refuses what the vendor
// refuses, and streams the script's reply as the vendor would. They share no
// code with the adapters or the SDKs.
package llmemu

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Key is the only API key accepted. Bedrock also takes it as an AWS access key
// id and secret.
const Key = "test"

// Thought is the reasoning that precedes every reply. No user should see it.
const Thought = "private musing"

// Fault is a way for one request to fail.
type Fault int

// Faults that refuse the request.
const (
	RateLimit  Fault = iota + 1 // and asks for a wait of 3 s
	Overloaded                  // also the answer when the script returns an error
	Retired
	NoCredit
	SpendLimit // one that the account's owner has set
	Filtered   // the vendor's error for what its safety filter stops; Gemini, xAI and Mistral have none
	wrongKey
	invalid
	tooLong
)

// Faults that strike after the script's text, where its calls would come.
const (
	Garbage     Fault = iota + 100 // a frame that does not parse
	EndEarly                       // a clean end of the body
	Reset                          // a cut connection
	Stall                          // silence until the client leaves
	StreamError                    // the vendor's own error event
	OutputLimit                    // cuts the last call short
	SafetyStop
	ContextFull // as OutputLimit, in the words of Anthropic, Bedrock or Mistral
)

// Options changes how a Server behaves.
type Options struct {
	Down bool // answer 503
	// ContextBytes, if set, is the largest request body that the model can take.
	ContextBytes int
	// RefuseTool names a tool whose schema the vendor finds fault with.
	RefuseTool string
	// ForgetKeys makes the reasoning of earlier replies invalid.
	ForgetKeys bool
	Quirks     Quirks
}

// Seen describes a request.
type Seen struct {
	Path   string
	Header http.Header
	Body   []byte
	// Reasoning counts the pieces of the model's own reasoning that came back intact.
	Reasoning int
}

// Server emulates one vendor.
type Server struct {
	dialect dialect
	model   llm.Model

	mu         sync.Mutex
	options    Options
	faults     []Fault
	violations []string
	requests   int
	last       Seen
}

// dialect is one wire format.
type dialect interface {
	basePath() string
	authorized(x *exchange) bool
	// decode fills in x.req, reporting what is wrong through x.
	decode(x *exchange)
	// refuse gives the status and body of a refusal. detail is set for invalid.
	refuse(x *exchange, fault Fault, detail string) (int, any)
	stream(x *exchange) stream
}

// stream writes one reply.
type stream interface {
	begin()
	text(piece string)
	// finish writes the calls and the ending. fault is 0, OutputLimit, SafetyStop or ContextFull.
	finish(reply llm.Reply, fault Fault)
	fail()
}

// New emulates provider, named as in models.Config, around model.
func New(provider string, model llm.Model) *Server {
	s := &Server{model: model}
	switch provider {
	case "anthropic":
		s.dialect = claude{}
	case "bedrock":
		s.dialect = claude{bedrock: true}
	case "gemini":
		s.dialect = gemini{}
	case "openai":
		s.dialect = responses{}
	default:
		s.dialect = chat{xai: provider == "xai", mistral: provider == "mistral"}
	}
	return s
}

// URL is the models.Config.URL of this server at host:port.
func (s *Server) URL(address string) string { return "http://" + address + s.dialect.basePath() }

// Set replaces the options.
func (s *Server) Set(options Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options = options
}

// Fail queues faults, one for each of the next requests.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Violations lists what clients did that the vendor forbids.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// Requests counts all requests, refused or not.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Last describes the latest request.
func (s *Server) Last() Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 32<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	x := &exchange{w: w, r: r, body: body}
	var fault Fault
	s.mu.Lock()
	s.requests++
	x.Options, x.serial = s.options, s.requests
	if len(s.faults) > 0 {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	s.mu.Unlock()

	s.dialect.decode(x)
	x.checkCalls()
	s.mu.Lock()
	s.last = Seen{Path: r.URL.Path, Header: r.Header, Body: body, Reasoning: x.reasoning}
	if x.violation != "" {
		s.violations = append(s.violations, x.violation)
	}
	s.mu.Unlock()

	switch detail := cmp.Or(x.violation, x.objection); {
	case x.Down:
		s.refuse(x, Overloaded, "")
	case !s.dialect.authorized(x):
		s.refuse(x, wrongKey, "")
	case detail != "":
		s.refuse(x, invalid, detail)
	case x.ContextBytes > 0 && len(body) > x.ContextBytes:
		s.refuse(x, tooLong, "")
	case fault != 0 && fault < Garbage:
		s.refuse(x, fault, "")
	default:
		s.answer(x, fault)
	}
}

func (s *Server) refuse(x *exchange, fault Fault, detail string) {
	x.w.Header().Set("Content-Type", "application/json")
	if _, inBody := s.dialect.(gemini); fault == RateLimit && !inBody {
		x.w.Header().Set("Retry-After", "3")
	}
	status, body := s.dialect.refuse(x, fault, detail)
	x.w.WriteHeader(status)
	_, _ = x.w.Write(encode(body))
}

func (s *Server) answer(x *exchange, fault Fault) {
	out := s.dialect.stream(x)
	begin := sync.OnceFunc(out.begin)
	reply, err := s.model.Stream(x.r.Context(), x.req, func(piece string) {
		begin()
		out.text(piece)
	})
	if err != nil {
		if !x.started {
			s.refuse(x, Overloaded, "")
			return
		}
		fault = StreamError
	}
	begin()
	switch fault {
	case Garbage:
		x.write("text/event-stream", []byte("event: message\ndata: {oops\n\n"))
	case EndEarly:
	case Reset:
		panic(http.ErrAbortHandler)
	case Stall:
		<-x.r.Context().Done()
	case StreamError:
		out.fail()
	default:
		out.finish(reply, fault)
	}
}
