package api

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/realtime"
)

// stopping is the type of a refusal that changed nothing, and that another node may not give.
const stopping = "urn:sayso:stopping"

var statuses = map[fault.Kind]int{
	fault.Invalid:      http.StatusUnprocessableEntity,
	fault.Unauthorized: http.StatusUnauthorized,
	fault.Forbidden:    http.StatusForbidden,
	fault.NotFound:     http.StatusNotFound,
	fault.Conflict:     http.StatusConflict,
	fault.TooLarge:     http.StatusRequestEntityTooLarge,
	fault.Limit:        http.StatusTooManyRequests,
	fault.Unavailable:  http.StatusServiceUnavailable,
}

// Problem is the one place that turns an error into an HTTP answer.
func (r *Router) Problem(err error) error {
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok {
		if !errors.Is(err, context.Canceled) {
			r.Log.Error("a request failed", "error", err)
		}
		return huma.Error500InternalServerError("the server could not complete the request; its log says why")
	}
	r.OnRefusal(refusal)
	problem := huma.NewError(statuses[refusal.Kind], err.Error(), fieldErrors(err)...)
	if model, ok := problem.(*huma.ErrorModel); ok && refusal == realtime.ErrClosing { //nolint:errorlint // both are unwrapped
		model.Type = stopping
	}
	switch {
	case refusal.RetryAfter > 0:
		return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds())))}})
	case refusal.Kind == fault.Unauthorized:
		return huma.ErrorWithHeaders(problem, http.Header{"Www-Authenticate": {"Bearer"}})
	}
	return problem
}

func fieldErrors(err error) (all []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range joined.Unwrap() {
			all = append(all, fieldErrors(inner)...)
		}
	} else if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Field != "" {
		all = append(all, &huma.ErrorDetail{Location: "body." + refusal.Field, Message: refusal.Message})
	}
	return all
}

// Refuse answers a request with err as a problem document.
func (r *Router) Refuse(w http.ResponseWriter, err error) {
	err = r.Problem(err)
	if carrier, ok := errors.AsType[huma.HeadersError](err); ok {
		maps.Copy(w.Header(), carrier.GetHeaders())
	}
	problem, _ := errors.AsType[huma.StatusError](err)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // the client may have left
}

// withoutInput keeps huma from echoing a refused value, which may be a secret.
func withoutInput(_ huma.Context, _ string, body any) (any, error) {
	if problem, ok := body.(*huma.ErrorModel); ok {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return body, nil
}
