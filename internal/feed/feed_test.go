package feed

import (
	"bufio"
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	st "tracewatch/ingest/source/sourcetest"
	"tracewatch/internal/report"
	"tracewatch/trace"
)

const token = "k3Jx9vQ2mZ7pLw4t"

func alert(id string, revision int) trace.Finding {
	return trace.Finding{
		ID: id, Revision: revision, Rule: "exfil.direct", Severity: trace.High, Outcome: trace.Completed,
		Summary: "a key left\nforged <!channel>", Time: time.Date(2026, 11, 1, 8, 0, 0, 123456789, time.UTC),
	}
}

func open(t *testing.T, dir string, specs ...string) (*Feed, *st.Buffer) {
	t.Helper()
	t.Setenv("SINK_SECRET", token)
	var sinks []Sink
	for _, spec := range specs {
		sink, err := ParseSink(spec, Dialers{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { sink.Close() })
		sinks = append(sinks, sink)
	}
	log := &st.Buffer{}
	f, err := Open(dir, sinks, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return f, log
}

// deliver publishes findings and waits until the sinks have them.
func deliver(t *testing.T, f *Feed, findings ...trace.Finding) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := f.Publish(findings); err != nil {
		t.Fatal(err)
	}
	if err := f.Close(ctx); err != nil || ctx.Err() != nil {
		t.Fatal(err, ctx.Err())
	}
}

func keysIn(t *testing.T, path string) (keys []string) {
	t.Helper()
	text, _ := os.ReadFile(path)
	for line := range bytes.Lines(text) {
		var n report.Notice
		if json.Unmarshal(line, &n) == nil {
			keys = append(keys, n.Key())
		}
	}
	return keys
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestDeadSinkDelaysNoOtherAndLosesNothing(t *testing.T) {
	var up atomic.Bool
	got := &st.Buffer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(got, r.Header.Get("X-Tracewatch-Id"), " ")
	}))
	defer server.Close()
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "alerts")
	specs := []string{server.URL + "/hook?key=" + token, "file:" + path}

	f, log := open(t, dir, specs...)
	if err := f.Publish([]trace.Finding{alert("a", 1), alert("b", 1)}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the file has both", func() bool { return len(keysIn(t, path)) == 2 && strings.Contains(log.String(), "will retry") })
	if depth := f.Depths()[server.URL]; depth != 2 {
		t.Errorf("depth = %d", depth)
	}
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Close(stopped); err != nil || strings.Contains(log.String(), token) {
		t.Fatal(err, log)
	}
	f.running.Wait()

	up.Store(true)
	f, _ = open(t, dir, specs...)
	deliver(t, f, alert("c", 1))
	if got.String() != "a-1 b-1 c-1 " {
		t.Errorf("the webhook got %s", got)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*"+parcelSuffix)); len(left) > 0 {
		t.Errorf("delivered parcels are left: %v", left)
	}
}

func TestSinksFilterAndSurviveATornLine(t *testing.T) {
	high, all := filepath.Join(t.TempDir(), "high"), filepath.Join(t.TempDir(), "all")
	if err := os.WriteFile(high, []byte(`{"id":"torn`), 0o600); err != nil {
		t.Fatal(err)
	}
	low, suppressed := alert("low", 1), alert("suppressed", 1)
	low.Severity, suppressed.Suppressed = trace.Low, "a drill"
	f, _ := open(t, t.TempDir(), "file:"+high, "file:"+all+"#min-severity=low")
	deliver(t, f, alert("a", 1), low, suppressed)
	if got := fmt.Sprint(keysIn(t, high), keysIn(t, all)); got != "[a-1] [a-1 low-1]" {
		t.Errorf("got %s", got)
	}
}

func TestHeldUpdateSurvivesACrash(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "alerts")
	f, _ := open(t, dir, "file:"+path)
	for revision := 1; revision <= 30; revision++ {
		if err := f.Publish([]trace.Finding{alert("a", revision)}); err != nil {
			t.Fatal(err)
		}
	}
	eventually(t, "the first is sent", func() bool { return len(keysIn(t, path)) > 0 })
	f.abort()
	f.running.Wait()

	f, _ = open(t, dir, "file:"+path)
	deliver(t, f)
	if keys := keysIn(t, path); len(keys) > 8 || keys[len(keys)-1] != "a-30" {
		t.Errorf("got %v", keys)
	}
}

func TestWebhookIsSignedOverTLS(t *testing.T) {
	var valid atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mac := hmac.New(sha256.New, []byte(token))
		fmt.Fprint(mac, r.Header.Get("X-Tracewatch-Timestamp"), ".")
		_, err := io.Copy(mac, r.Body)
		valid.Store(err == nil && r.Header.Get("X-Tracewatch-Signature") == fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}))
	defer server.Close()
	f, _ := open(t, t.TempDir(), server.URL+"#secret-env=SINK_SECRET,ca-file="+authority(t, server))
	if deliver(t, f, alert("a", 1)); !valid.Load() {
		t.Error("the signature is wrong")
	}
}

func authority(t *testing.T, server *httptest.Server) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSplunkKeepsThroughSetupFaultsAndSetsABadEventAside(t *testing.T) {
	var requests atomic.Int32
	got := &st.Buffer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path != "/services/collector/event" || r.Header.Get("Authorization") != "Splunk "+token:
			t.Errorf("request to %s", r.URL.Path)
		case requests.Add(1) == 1:
			http.Error(w, `{"text":"Incorrect index","code":7}`, http.StatusBadRequest)
		case bytes.Contains(body, []byte(`"id":"bad"`)):
			http.Error(w, `{"text":"Invalid data format","code":6}`, http.StatusBadRequest)
		default:
			for line := range bytes.Lines(body) {
				var event struct {
					Time  float64
					Event report.Notice
				}
				fmt.Fprintf(got, "%v %s %.3f;", json.Unmarshal(line, &event), event.Event.ID, event.Time)
			}
		}
	}))
	defer server.Close()
	dir := t.TempDir()
	f, _ := open(t, dir, "splunk+"+server.URL+"#secret-env=SINK_SECRET")
	deliver(t, f, alert("a", 1), alert("bad", 1), alert("c", 1))
	if got.String() != "<nil> a 1793520000.123;<nil> c 1793520000.123;" {
		t.Errorf("got %s", got)
	}
	aside, _ := os.ReadFile(filepath.Join(dir, rejectedFile))
	if f.Rejects()["splunk+"+server.URL] != 1 || !bytes.Contains(aside, []byte(`\"id\":\"bad\"`)) {
		t.Errorf("rejects %v, set aside %s", f.Rejects(), aside)
	}
}

func TestElasticRetriesItemsThatFailUnderHTTP200(t *testing.T) {
	var mu sync.Mutex
	var stored []string
	busy := true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var items []string
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			var action struct {
				Create struct {
					ID string `json:"_id"`
				}
			}
			err := json.Unmarshal(lines.Bytes(), &action)
			if err != nil || !lines.Scan() || !json.Valid(lines.Bytes()) || r.URL.Path != "/findings/_bulk" || r.Header.Get("Authorization") != "ApiKey "+token {
				t.Errorf("bad request: %v %s", err, lines.Text())
			}
			status := http.StatusCreated
			switch {
			case slices.Contains(stored, action.Create.ID):
				status = http.StatusConflict
			case action.Create.ID == "b-1" && busy:
				status, busy = http.StatusTooManyRequests, false
			default:
				stored = append(stored, action.Create.ID)
			}
			items = append(items, fmt.Sprintf(`{"create":{"status":%d}}`, status))
		}
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	}))
	defer server.Close()
	f, _ := open(t, t.TempDir(), "elastic+"+server.URL+"/findings#format=ocsf,secret-env=SINK_SECRET")
	deliver(t, f, alert("a", 1), alert("b", 1))
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(stored, []string{"a-1", "b-1"}) {
		t.Errorf("stored %v", stored)
	}
}

func TestBadSinksAreNamedWithoutTheirCredentials(t *testing.T) {
	for spec, want := range map[string]string{
		"https://me:" + token + "@hook.example/x": "secret-env",
		"ftp://files.example":                     "unknown kind",
		"stdout#fromat=cef":                       "option fromat: unknown",
		"stdout#secret-env=" + token:              "is not set",
		"splunk+https://siem.example:8088":        "give the token",
		"elastic+https://search.example":          "name the index",
		"syslog+tcp://siem.example":               "a host and a port",
		"slack:":                                  "as a secret",
		"file:" + t.TempDir() + "/no/such":        "no such file",
	} {
		if _, err := ParseSink(spec, Dialers{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestABacklogOfSmallParcelsGoesInFullBatches(t *testing.T) {
	var up atomic.Bool
	var requests, events atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		requests.Add(1)
		events.Add(int64(bytes.Count(st.Must(io.ReadAll(r.Body)), []byte("\n"))))
	}))
	defer server.Close()
	f, _ := open(t, t.TempDir(), "splunk+"+server.URL+"#secret-env=SINK_SECRET")
	for i := range 100 {
		st.Must(0, f.Publish([]trace.Finding{alert(fmt.Sprint(i), 1)}))
	}
	up.Store(true)
	if deliver(t, f); events.Load() != 100 || requests.Load() > 3 {
		t.Errorf("%d findings in %d requests", events.Load(), requests.Load())
	}
}
