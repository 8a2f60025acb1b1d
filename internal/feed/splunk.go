package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// splunk posts to an HTTP Event Collector.
type splunk struct {
	endpoint
	token, sourceType string
	text              bool
}

// With these codes, HTTP 400 means that the setup is wrong and not the event.
var splunkSetupFaults = []int{7, 10, 11, 14, 16, 21, 22}

func newSplunk(address string, opts options) (splunk, error) {
	at, err := newEndpoint(address, opts)
	if err != nil {
		return splunk{}, err
	}
	if opts.secret == "" {
		return splunk{}, errors.New("give the token with #secret-env=NAME or #secret-file=PATH")
	}
	if at.url.Path == "" || at.url.Path == "/" {
		at.url.Path = "/services/collector/event"
	}
	sourceType := "tracewatch"
	if opts.format != "" && opts.format != "json" {
		sourceType += ":" + opts.format
	}
	return splunk{at, opts.secret, sourceType, opts.format == "cef"}, nil
}

func (s splunk) send(ctx context.Context, messages []message) error {
	var body bytes.Buffer
	for _, m := range messages {
		event := struct {
			Time       float64         `json:"time,omitempty"`
			SourceType string          `json:"sourcetype"`
			Event      json.RawMessage `json:"event"`
		}{SourceType: s.sourceType, Event: m.body}
		if !m.Time.IsZero() {
			event.Time = float64(m.Time.UnixMilli()) / 1000
		}
		if s.text {
			// A string always encodes.
			event.Event, _ = json.Marshal(string(m.body))
		}
		if err := json.NewEncoder(&body).Encode(event); err != nil {
			return err
		}
	}
	reply, err := s.post(ctx, http.Header{"Authorization": {"Splunk " + s.token}, "Content-Type": {"application/json"}}, body.Bytes())
	var answer struct{ Code int }
	if err != nil && json.Unmarshal(reply, &answer) == nil && slices.Contains(splunkSetupFaults, answer.Code) {
		return fmt.Errorf("the collector's setup refuses events, with code %d", answer.Code)
	}
	return err
}
