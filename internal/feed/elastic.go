package feed

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// elastic posts to the bulk API. A document's id is the finding's id and
// revision, so that a repeat is a conflict and not a second document.
type elastic struct {
	endpoint
	authorization string
}

func newElastic(address string, opts options) (elastic, error) {
	at, err := newEndpoint(address, opts)
	switch {
	case err != nil:
		return elastic{}, err
	case strings.Trim(at.url.Path, "/") == "":
		return elastic{}, errors.New("name the index, as in elastic+https://search.example:9200/findings")
	case opts.format == "cef":
		return elastic{}, errors.New("documents are JSON: use format json or ocsf")
	}
	at.url = at.url.JoinPath("_bulk")
	e := elastic{endpoint: at}
	if strings.Contains(opts.secret, ":") {
		e.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(opts.secret))
	} else if opts.secret != "" {
		e.authorization = "ApiKey " + opts.secret
	}
	return e, nil
}

func (e elastic) send(ctx context.Context, messages []message) error {
	var body []byte
	for _, m := range messages {
		// Data streams need @timestamp. It goes in front of the object's own fields.
		at := cmp.Or(m.Time, time.Now()).UTC().Format(time.RFC3339Nano)
		body = fmt.Appendf(body, "{\"create\":{\"_id\":%q}}\n{\"@timestamp\":%q,%s\n", m.Key(), at, m.body[1:])
	}
	header := http.Header{"Content-Type": {"application/x-ndjson"}}
	if e.authorization != "" {
		header.Set("Authorization", e.authorization)
	}
	reply, err := e.post(ctx, header, body)
	if err != nil {
		return err
	}
	// Items succeed or fail one by one, even under HTTP 200.
	var answer struct {
		Items []struct{ Create struct{ Status int } }
	}
	if json.Unmarshal(reply, &answer) != nil || len(answer.Items) != len(messages) {
		return errors.New("the reply is not that of the bulk API")
	}
	for _, item := range answer.Items {
		if err := statusError(item.Create.Status); err != nil && item.Create.Status != http.StatusConflict {
			return fmt.Errorf("a document: %w", err)
		}
	}
	return nil
}
