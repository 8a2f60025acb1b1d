// Package sourcetest holds what the tests of the live sources share.
package sourcetest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tracewatch/ingest/source"
)

// Must returns the value, for setting up what cannot reasonably fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Certificate makes a self-signed certificate for loopback. It returns a PEM
// file with the certificate and its key, and a configuration that presents and trusts it.
func Certificate(t testing.TB) (string, *tls.Config) {
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(key))})...)
	path := filepath.Join(t.TempDir(), "loopback.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path, &tls.Config{Certificates: []tls.Certificate{Must(tls.X509KeyPair(text, text))}, RootCAs: Must(source.LoadAuthorities(path))}
}

// Drain reads a stream until it has caught up, and returns all of it as one chunk.
func Drain(t testing.TB, stream source.Stream) source.Chunk {
	t.Helper()
	all := source.Chunk{Skipped: map[string]int{}}
	for {
		chunk, err := stream.Read(t.Context(), 1<<16)
		if err != nil {
			t.Fatal(err)
		}
		all.Cursor = chunk.Cursor
		for _, m := range chunk.Messages {
			m.Value = bytes.Clone(m.Value)
			all.Messages = append(all.Messages, m)
		}
		for cause, n := range chunk.Skipped {
			all.Skipped[cause] += n
		}
		if chunk.Lag == 0 {
			return all
		}
	}
}

// Values returns each message's value, or its error.
func Values(messages []source.Message) []string {
	values := make([]string, len(messages))
	for i, m := range messages {
		if values[i] = string(m.Value); m.Err != nil {
			values[i] = m.Err.Error()
		}
	}
	return values
}

// Buffer collects a process's output while a test reads it.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
