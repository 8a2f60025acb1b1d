package feed

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

var formats = map[string]func(report.Notice) []byte{"json": report.JSON, "ocsf": report.OCSF, "cef": report.CEF, "slack": report.Slack}

// options are what follows the # of a sink's address.
type options struct {
	format, rollUp, framing string
	least                   trace.Severity
	secret                  string
	tls                     *tls.Config
}

func parseOptions(text string) (options, error) {
	opts := options{least: trace.High, tls: &tls.Config{MinVersion: tls.VersionTLS12}}
	for option := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '&' }) {
		name, value, _ := strings.Cut(option, "=")
		if err := opts.set(name, value); err != nil {
			return opts, fmt.Errorf("option %s: %w", name, err)
		}
	}
	return opts, nil
}

func (o *options) set(name, value string) error {
	oneOf := func(field *string, choices ...string) error {
		if *field = value; !slices.Contains(choices, value) {
			return fmt.Errorf("use %s", strings.Join(choices, " or "))
		}
		return nil
	}
	switch name {
	case "format":
		return oneOf(&o.format, "json", "ocsf", "cef", "slack")
	case "rollup":
		return oneOf(&o.rollUp, "on", "off")
	case "framing":
		return oneOf(&o.framing, "octets", "lines")
	case "min-severity":
		return o.least.UnmarshalText([]byte(value))
	case "secret-env":
		if o.secret = strings.TrimSpace(os.Getenv(value)); o.secret == "" {
			return errors.New("the variable that it names is not set")
		}
		return nil
	case "secret-file":
		secret, err := os.ReadFile(value)
		if o.secret = strings.TrimSpace(string(secret)); err == nil && o.secret == "" {
			return fmt.Errorf("%s is empty", value)
		}
		return err
	case "ca-file":
		certificates, err := os.ReadFile(value)
		if o.tls.RootCAs = x509.NewCertPool(); err == nil && !o.tls.RootCAs.AppendCertsFromPEM(certificates) {
			return fmt.Errorf("%s holds no PEM certificate", value)
		}
		return err
	}
	return errors.New("unknown; use format, min-severity, rollup, secret-env, secret-file, ca-file or framing")
}
