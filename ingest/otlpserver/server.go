// Package otlpserver receives OTLP traces and logs, over HTTP and gRPC on one
// port. It acknowledges a request once it is on disk, encrypted.
package otlpserver

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"tracewatch/ingest/source"
)

const (
	// TokenVariable holds the bearer token, unless a file does.
	TokenVariable = "TRACEWATCH_OTLP_TOKEN"

	defaultMaxWaiting = 256 << 20
	// This many requests are held in memory at once; the rest wait their turn.
	maxRequests = 8
	readTimeout = 30 * time.Second
)

// Config sets a receiver up.
type Config struct {
	// Address is PORT or :PORT, which mean loopback, or HOST:PORT.
	Address string
	// TokenFile holds the bearer token that clients must send.
	TokenFile string
	// CertFile and KeyFile turn TLS on. ClientCAFile demands client certificates.
	CertFile, KeyFile, ClientCAFile string
	// MaxWaiting is how many bytes may wait for analysis before clients are pushed back.
	MaxWaiting int64
}

// Server is a receiver that holds its port, and answers once its source is started.
type Server struct {
	listener   net.Listener
	http       *http.Server
	log        *slog.Logger
	token      string
	maxWaiting int64
	turns      chan struct{}
	spool      *spool
}

// Listen takes the port. It refuses an address that other machines can reach
// unless clients have to prove who they are.
func Listen(config Config, log *slog.Logger) (*Server, error) {
	s := &Server{log: log, maxWaiting: cmp.Or(config.MaxWaiting, defaultMaxWaiting), turns: make(chan struct{}, maxRequests)}
	address, err := net.ResolveTCPAddr("tcp", source.OnLoopback(config.Address))
	if err != nil {
		return nil, err
	}
	if s.token, err = config.token(); err != nil {
		return nil, err
	}
	secure, err := config.tls()
	if err != nil {
		return nil, err
	}
	if !address.IP.IsLoopback() {
		if s.token == "" && config.ClientCAFile == "" {
			return nil, fmt.Errorf("%s is open to other machines: set %s, or use --otlp-token-file or --otlp-client-ca", config.Address, TokenVariable)
		}
		if secure == nil {
			log.Warn("the OTLP token and the traces cross the network in the clear; use --otlp-cert and --otlp-key")
		}
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	if secure != nil {
		s.listener = tls.NewListener(s.listener, secure)
	}
	s.http = &http.Server{
		Handler: s.routes(), Protocols: new(http.Protocols), ReadTimeout: readTimeout, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetHTTP2(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	return s, nil
}

func (c Config) token() (string, error) {
	if c.TokenFile == "" {
		return strings.TrimSpace(os.Getenv(TokenVariable)), nil
	}
	text, err := os.ReadFile(c.TokenFile)
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("%s holds no token", c.TokenFile)
	}
	return token, err
}

func (c Config) tls() (*tls.Config, error) {
	if c.CertFile == "" {
		if c.KeyFile != "" || c.ClientCAFile != "" {
			return nil, errors.New("--otlp-key and --otlp-client-ca need --otlp-cert")
		}
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.CertFile, cmp.Or(c.KeyFile, c.CertFile))
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	if c.ClientCAFile != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = source.LoadAuthorities(c.ClientCAFile)
	}
	return config, err
}

// Address is where the server listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Close drops the requests under way. They are not acknowledged, so their clients send them again.
func (s *Server) Close() error {
	defer s.listener.Close()
	return s.http.Close()
}

// Source spools requests in dir, under the key. The server may be nil, which
// reads only what an earlier one acknowledged.
func Source(s *Server, dir string, key []byte) source.Source {
	return source.Fixed(func(cursors map[string]source.Cursor) ([]source.Stream, error) {
		spool, err := openSpool(dir, key, cursors[streamName].Offset)
		if err != nil {
			return nil, fmt.Errorf("OTLP spool: %w", err)
		}
		if s != nil {
			s.spool = spool
			go s.serve()
		}
		return []source.Stream{spool}, nil
	})
}

func (s *Server) serve() {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		s.log.Error("the OTLP receiver stopped", "error", err)
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/traces", s.exportOverHTTP(traces))
	mux.Handle("POST /v1/logs", s.exportOverHTTP(logs))
	overGRPC := s.grpcServer()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// gRPC clients read these HTTP statuses as their own codes.
		if status := s.admit(r); status != http.StatusOK {
			http.Error(w, http.StatusText(status), status)
			return
		}
		select {
		case s.turns <- struct{}{}:
			defer func() { <-s.turns }()
		case <-r.Context().Done():
			return
		}
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			overGRPC.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func (s *Server) admit(r *http.Request) int {
	if s.token == "" {
		// A web page must not write traces through its visitor's browser.
		if r.Header.Get("Origin") != "" {
			return http.StatusForbidden
		}
		return http.StatusOK
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sent, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.token))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(sent[:], wanted[:]) == 0 {
		return http.StatusUnauthorized
	}
	return http.StatusOK
}

// keep spools a request. Its error is for the client, who should try again.
func (s *Server) keep(request []byte) error {
	if len(request) == 0 {
		return nil
	}
	if s.spool.waiting() >= s.maxWaiting {
		return errors.New("too much is waiting to be analysed")
	}
	if err := s.spool.append(request); err != nil {
		s.log.Error("cannot spool an OTLP request; the client is told to try again", "error", err)
		return errors.New("the request cannot be stored now")
	}
	return nil
}
