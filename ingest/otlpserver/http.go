package otlpserver

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"tracewatch/ingest/source"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// A signal checks a request in protobuf.
type signal func(body []byte) error

func traces(body []byte) error { return ptraceotlp.NewExportRequest().UnmarshalProto(body) }
func logs(body []byte) error   { return plogotlp.NewExportRequest().UnmarshalProto(body) }

func (s *Server) exportOverHTTP(check signal) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		if kind != protobufType && kind != jsonType {
			http.Error(w, "use "+protobufType+" or "+jsonType, http.StatusUnsupportedMediaType)
			return
		}
		w.Header().Set("Content-Type", kind)
		body, err := readBody(w, r)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			refuse(w, http.StatusRequestEntityTooLarge, codes.InvalidArgument, source.ErrTooLarge)
			return
		}
		// JSON is left to the reader of files, which knows more spellings than the specification.
		if err == nil && (kind == jsonType && !json.Valid(body) || kind == protobufType && check(body) != nil) {
			err = errors.New("the body is not OTLP in " + kind)
		}
		if err != nil {
			refuse(w, http.StatusBadRequest, codes.InvalidArgument, err)
		} else if err := s.keep(body); err != nil {
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusServiceUnavailable, codes.Unavailable, err)
		} else if kind == jsonType {
			_, _ = io.WriteString(w, "{}")
		}
	}
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := r.Body
	switch r.Header.Get("Content-Encoding") {
	case "", "identity":
	case "gzip":
		plain, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		body = plain
	case "zstd":
		plain, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(source.MaxMessageBytes))
		if err != nil {
			return nil, err
		}
		body = plain.IOReadCloser()
	default:
		return nil, errors.New("unknown Content-Encoding: use gzip, zstd or none")
	}
	defer body.Close()
	return io.ReadAll(http.MaxBytesReader(w, body, source.MaxMessageBytes))
}

// refuse answers with a Status message, in the request's encoding.
func refuse(w http.ResponseWriter, httpStatus int, code codes.Code, cause error) {
	marshal := proto.Marshal
	if w.Header().Get("Content-Type") == jsonType {
		marshal = protojson.Marshal
	}
	// The HTTP status is answer enough if there can be no body.
	body, _ := marshal(status.New(code, cause.Error()).Proto())
	w.WriteHeader(httpStatus)
	_, _ = w.Write(body)
}
