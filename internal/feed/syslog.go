package feed

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"tracewatch/trace"
)

// syslog sends RFC 5424 messages. Syslog has no acknowledgement, and a write to
// a connection that the peer has dropped still succeeds, so each batch gets a
// connection of its own.
type syslog struct {
	address, host string
	lines         bool
	dial          func(ctx context.Context, network, address string) (net.Conn, error)
}

const (
	facilityLocal0 = 16
	// RFC 5424 allows at most six digits of a second.
	syslogTime = "2006-01-02T15:04:05.000000Z07:00"
	// A receiver gets this long to hang up in turn, or to say that it failed.
	syslogLinger = time.Second
)

var syslogSeverity = map[trace.Severity]int{trace.Critical: 2, trace.High: 3, trace.Medium: 4, trace.Low: 5, trace.Info: 6}

func newSyslog(address string, secure bool, opts options) (*syslog, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, errors.New("name a host and a port, as in syslog+tls://siem.example:6514")
	}
	host, _ := os.Hostname()
	s := &syslog{address: address, host: cmp.Or(host, "-"), lines: opts.framing == "lines", dial: new(net.Dialer).DialContext}
	if secure {
		s.dial = (&tls.Dialer{Config: opts.tls}).DialContext
	}
	return s, nil
}

func (s *syslog) send(ctx context.Context, messages []message) error {
	var frames []byte
	for _, m := range messages {
		stamp := "-"
		if !m.Time.IsZero() {
			stamp = m.Time.UTC().Format(syslogTime)
		}
		frame := fmt.Appendf(nil, "<%d>1 %s %s tracewatch - finding - %s", facilityLocal0*8+syslogSeverity[m.Severity], stamp, s.host, m.body)
		if s.lines {
			frames = fmt.Appendf(frames, "%s\n", frame)
		} else {
			frames = fmt.Appendf(frames, "%d %s", len(frame), frame)
		}
	}
	conn, err := s.dial(ctx, "tcp", s.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Write(frames); err != nil {
		return err
	}
	if err := errors.Join(conn.(interface{ CloseWrite() error }).CloseWrite(), conn.SetReadDeadline(time.Now().Add(syslogLinger))); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, conn); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}

func (*syslog) Close() error { return nil }
