package otlpserver_test

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"tracewatch/ingest/otlpserver"
	"tracewatch/ingest/source"
	st "tracewatch/ingest/source/sourcetest"
)

var key, quiet = bytes.Repeat([]byte{7}, 32), slog.New(slog.DiscardHandler)

const spans = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a private matter"}]}]}]}`

func start(t *testing.T, config otlpserver.Config, dir string) (string, source.Stream) {
	config.Address = "0"
	server := st.Must(otlpserver.Listen(config, quiet))
	t.Cleanup(func() { server.Close() })
	return server.Address(), st.Must(otlpserver.Source(server, dir, key).Streams(t.Context(), nil))[0]
}

func post(address, body string, headers ...string) int {
	request := st.Must(http.NewRequest(http.MethodPost, "http://"+address+"/v1/traces", strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func zipped(text string) string {
	var out bytes.Buffer
	w := st.Must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	st.Must(w.Write([]byte(text)))
	w.Close()
	return out.String()
}

func TestWhatIsAcknowledgedIsOnDiskAndEncryptedUntilACheckpoint(t *testing.T) {
	dir := t.TempDir()
	address, _ := start(t, otlpserver.Config{}, dir)
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("listening on %s", address)
	}
	if a, b := post(address, spans), post(address, zipped(spans), "Content-Encoding", "gzip"); a != 200 || b != 200 {
		t.Fatal(a, b)
	}
	for _, path := range st.Must(filepath.Glob(dir + "/*")) {
		if bytes.Contains(st.Must(os.ReadFile(path)), []byte("private")) {
			t.Errorf("%s is readable", path)
		}
	}
	restarted := st.Must(otlpserver.Source(nil, dir, key).Streams(t.Context(), nil))[0]
	chunk := st.Drain(t, restarted)
	if got := st.Values(chunk.Messages); !slices.Equal(got, []string{spans, spans}) {
		t.Errorf("got %q", got)
	}
	if err := restarted.(source.Keeper).Checkpointed(chunk.Cursor); err != nil || len(st.Must(os.ReadDir(dir))) > 0 {
		t.Errorf("the spool is not empty: %v", err)
	}
}

func TestPushBack(t *testing.T) {
	dir := t.TempDir()
	address, stream := start(t, otlpserver.Config{MaxWaiting: 10}, dir)
	got := []int{post(address, spans), post(address, spans)}
	st.Drain(t, stream)
	got = append(got, post(address, spans))
	st.Drain(t, stream)
	os.RemoveAll(dir)
	if got = append(got, post(address, spans)); !slices.Equal(got, []int{200, 503, 200, 503}) {
		t.Errorf("room, full, room, no disk: %v", got)
	}
}

func TestBadRequestsAreRefusedAndNotKept(t *testing.T) {
	address, stream := start(t, otlpserver.Config{}, t.TempDir())
	got := []int{
		post(address, spans[:30]),
		post(address, spans, "Content-Type", "application/x-protobuf"),
		post(address, spans, "Content-Encoding", "gzip"),
		post(address, spans, "Content-Type", "text/plain"),
		post(address, spans, "Origin", "https://page.example"),
		post(address, zipped(strings.Repeat(" ", source.MaxMessageBytes+1)), "Content-Encoding", "gzip"),
	}
	if !slices.Equal(got, []int{400, 400, 400, 415, 403, 413}) || len(st.Drain(t, stream).Messages) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestAnOpenAddressNeedsCredentials(t *testing.T) {
	t.Setenv(otlpserver.TokenVariable, "")
	if _, err := otlpserver.Listen(otlpserver.Config{Address: "0.0.0.0:0"}, quiet); err == nil || !strings.Contains(err.Error(), otlpserver.TokenVariable) {
		t.Errorf("got %v", err)
	}
	t.Setenv(otlpserver.TokenVariable, "sesame")
	address, _ := start(t, otlpserver.Config{}, t.TempDir())
	got := []int{post(address, spans), post(address, spans, "Authorization", "Bearer barley"), post(address, spans, "Authorization", "Bearer sesame")}
	if !slices.Equal(got, []int{401, 401, 200}) {
		t.Errorf("got %v", got)
	}
}

func TestLogsOverGRPCWithATokenAndAClientCertificate(t *testing.T) {
	t.Setenv(otlpserver.TokenVariable, "sesame")
	path, config := st.Certificate(t)
	address, stream := start(t, otlpserver.Config{CertFile: path, ClientCAFile: path}, t.TempDir())
	request := plogotlp.NewExportRequest()
	request.Logs().ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr("hello")
	export := func(config *tls.Config, token string) codes.Code {
		conn := st.Must(grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(config))))
		defer conn.Close()
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
		_, err := plogotlp.NewGRPCClient(conn).Export(ctx, request, grpc.UseCompressor("gzip"))
		return status.Code(err)
	}
	got := []codes.Code{export(&tls.Config{RootCAs: config.RootCAs}, "sesame"), export(config, "barley"), export(config, "sesame")}
	if !slices.Equal(got, []codes.Code{codes.Unavailable, codes.Unauthenticated, codes.OK}) {
		t.Errorf("got %v", got)
	}
	if got := st.Values(st.Drain(t, stream).Messages); !slices.Equal(got, []string{string(st.Must(request.MarshalProto()))}) {
		t.Errorf("got %q", got)
	}
}
