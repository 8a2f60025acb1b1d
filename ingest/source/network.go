package source

import (
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

// OnLoopback completes an address to listen on that names only a port.
func OnLoopback(address string) string {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		return "127.0.0.1:" + port
	}
	return address
}

// LoadAuthorities reads a PEM file of certificate authorities.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}
