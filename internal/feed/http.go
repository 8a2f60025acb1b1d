package feed

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	longestReply      = 4 << 20
	longestRetryAfter = 300 // seconds
)

// endpoint posts to one URL. Its errors never hold the URL, which may be a
// credential, or the reply, which may echo one.
type endpoint struct {
	url    *url.URL
	client *http.Client
}

func newEndpoint(address string, opts options) (endpoint, error) {
	at, err := url.Parse(address)
	if err != nil || at.Host == "" || at.Scheme != "http" && at.Scheme != "https" {
		return endpoint{}, errors.New("expected an http:// or https:// address")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = opts.tls
	// A redirect would turn the POST into a GET, or take findings elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return endpoint{at, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// post returns the reply's body, with an error too unless the status is 2xx.
func (e endpoint) post(ctx context.Context, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("cannot build the request")
	}
	request.Header = header
	response, err := e.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	if err != nil {
		return nil, err
	}
	err = statusError(response.StatusCode)
	if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); err != nil && seconds > 0 {
		err = backoff.RetryAfter(time.Duration(min(seconds, longestRetryAfter))*time.Second, err)
	}
	return reply, err
}

// statusError keeps messages through faults of setup, such as a wrong token.
func statusError(status int) error {
	switch {
	case status >= 200 && status < 300:
		return nil
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with HTTP %d", ErrRefused, status)
	}
	return fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
}

func (e endpoint) Close() error {
	e.client.CloseIdleConnections()
	return nil
}

// webhook posts one message a request, signed if it has a secret.
type webhook struct {
	endpoint
	secret, contentType string
}

func newWebhook(address string, opts options) (webhook, error) {
	at, err := newEndpoint(address, opts)
	hook := webhook{at, opts.secret, "application/json"}
	if opts.format == "cef" {
		hook.contentType = "text/plain; charset=utf-8"
	}
	return hook, err
}

// newSlack takes the address from the secret, as whoever knows it can post.
func newSlack(opts options) (webhook, error) {
	address := opts.secret
	if opts.secret = ""; address == "" {
		return webhook{}, errors.New("give the webhook's address as a secret: slack:#secret-env=NAME")
	}
	return newWebhook(address, opts)
}

func (w webhook) send(ctx context.Context, messages []message) error {
	for _, m := range messages {
		now := strconv.FormatInt(time.Now().Unix(), 10)
		header := http.Header{"Content-Type": {w.contentType}, "X-Tracewatch-Id": {m.Key()}, "X-Tracewatch-Timestamp": {now}}
		if w.secret != "" {
			mac := hmac.New(sha256.New, []byte(w.secret))
			fmt.Fprintf(mac, "%s.%s", now, m.body)
			header.Set("X-Tracewatch-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		}
		if _, err := w.post(ctx, header, m.body); err != nil {
			return err
		}
	}
	return nil
}
