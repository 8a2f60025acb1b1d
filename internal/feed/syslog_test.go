package feed

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"regexp"
	"testing"
)

func TestSyslogFramesHoldOneFindingEach(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	want := regexp.MustCompile(`^<131>1 2026-11-01T08:00:00\.123456Z \S+ tracewatch - finding - CEF:0\|.*msg=a key left forged <!channel>\n?$`)
	for _, c := range []struct{ scheme, framing string }{{"tcp", "octets"}, {"tcp", "lines"}, {"tls", "octets"}} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		if c.scheme == "tls" {
			listener = tls.NewListener(listener, issuer.TLS)
		}
		frames := make(chan string, 8)
		go receive(listener, c.framing, frames)

		f, _ := open(t, t.TempDir(), fmt.Sprintf("syslog+%s://%s#format=cef,framing=%s,ca-file=%s", c.scheme, listener.Addr(), c.framing, authority(t, issuer)))
		deliver(t, f, alert("a", 1), alert("b", 1))
		count := 0
		for frame := range frames {
			if count++; !want.MatchString(frame) {
				t.Errorf("%v: %q", c, frame)
			}
		}
		if count != 2 {
			t.Errorf("%v: %d frames", c, count)
		}
	}
}

func receive(listener net.Listener, framing string, frames chan<- string) {
	defer close(frames)
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		var frame []byte
		if size := 0; framing == "lines" {
			frame, err = in.ReadBytes('\n')
		} else if _, err = fmt.Fscanf(in, "%d ", &size); err == nil {
			frame = make([]byte, size)
			_, err = io.ReadFull(in, frame)
		}
		if err != nil {
			return
		}
		frames <- string(frame)
	}
}
