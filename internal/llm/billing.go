package llm

import "context"

type billingKey struct{}

// WithBilling has bill told the cost of each request to a vendor, on the goroutine
// that calls Stream. Unlike Reply.Usage, that includes the replies that failed or
// were cut short, and says which of several models did the work.
func WithBilling(ctx context.Context, bill func(provider string, used Usage)) context.Context {
	return context.WithValue(ctx, billingKey{}, bill)
}

// Bill reports the cost of one request.
func Bill(ctx context.Context, provider string, used Usage) {
	if bill, ok := ctx.Value(billingKey{}).(func(string, Usage)); ok {
		bill(provider, used)
	}
}

// EstimateTokens stands in for a count that the vendor has not given.
func EstimateTokens(bytes int) int64 { return int64(bytes+3) / 4 }
