package claude

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/sayso-voice/sayso/internal/llm/wire"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// NewBedrock returns the format of Claude on Amazon Bedrock. With no API key,
// requests are signed with what the AWS credential chain finds.
func NewBedrock(c wire.Config, region string) wire.Format {
	authorize := func(r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+c.APIKey)
		return nil
	}
	if c.APIKey == "" {
		authorize = signer(c.Dial, region)
	}
	return format(c,
		// The SDK prefers a token in the environment to anything that it is given,
		// so it only reshapes the request, and its authorization is replaced.
		bedrock.WithConfig(aws.Config{Region: region, BearerAuthTokenProvider: bedrock.NewStaticBearerTokenProvider("")}),
		option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			r.Header.Del("Authorization")
			if err := authorize(r); err != nil {
				return nil, &wire.Error{Cause: upstream.BadKey,
					Detail: "set AWS_BEARER_TOKEN_BEDROCK, or provide AWS credentials: " + err.Error()}
			}
			return next(r)
		}))
}

func signer(dial upstream.DialFunc, region string) func(*http.Request) error {
	load := sync.OnceValues(func() (aws.Config, error) {
		options := []func(*config.LoadOptions) error{config.WithRegion(region)}
		if dial != nil {
			options = append(options, config.WithHTTPClient(dial.HTTPClient()))
		}
		return config.LoadDefaultConfig(context.Background(), options...)
	})
	sigV4 := v4.NewSigner()
	return func(r *http.Request) error {
		chain, err := load()
		if err != nil {
			return err
		}
		credentials, err := chain.Credentials.Retrieve(r.Context())
		if err != nil {
			return err
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		sum := sha256.Sum256(body)
		return sigV4.SignHTTP(r.Context(), credentials, r, hex.EncodeToString(sum[:]), "bedrock", region, time.Now())
	}
}
