// Package kafka reads and writes Kafka topics.
package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"tracewatch/ingest/source"
)

const (
	scheme = "kafka://"
	// PasswordVariable holds the SASL password unless the options name another place.
	PasswordVariable = "TRACEWATCH_KAFKA_PASSWORD"
)

var optionNames = []string{"tls", "ca", "cert", "key", "sasl", "user", "password_env", "password_file"}

// Settings say how to reach a cluster.
type Settings struct {
	Brokers []string
	// TLS and SASL are nil when they are not used.
	TLS  *tls.Config
	SASL sasl.Mechanism
}

// IsURL reports whether an input names a topic.
func IsURL(input string) bool { return strings.HasPrefix(input, scheme) }

// ParseURL reads kafka://BROKERS/TOPIC[,TOPIC...][?OPTIONS].
func ParseURL(text string) (Settings, []string, error) {
	address, options, _ := strings.Cut(strings.TrimPrefix(text, scheme), "?")
	brokers, topics, _ := strings.Cut(address, "/")
	settings, err := ParseBrokers(brokers + "?" + options)
	if err == nil && topics == "" {
		err = errors.New("kafka: no topic; use kafka://BROKERS/TOPIC")
	}
	return settings, strings.Split(topics, ","), err
}

// ParseBrokers reads HOST:PORT[,HOST:PORT...][?OPTIONS]. Its errors never
// repeat the text, which may hold a password by mistake.
func ParseBrokers(text string) (Settings, error) {
	brokers, query, _ := strings.Cut(text, "?")
	options, err := url.ParseQuery(query)
	switch {
	case err != nil:
		return Settings{}, errors.New("kafka: write the options as ?name=value&name=value")
	case strings.Contains(brokers, "@") || options.Has("password"):
		return Settings{}, fmt.Errorf("kafka: a password in an address shows in the process list; use ?sasl=MECHANISM&user=NAME and set %s", PasswordVariable)
	case strings.Contains(brokers, "/") || slices.Contains(strings.Split(brokers, ","), ""):
		return Settings{}, errors.New("kafka: name the brokers as HOST:PORT,HOST:PORT")
	}
	for name := range options {
		if !slices.Contains(optionNames, name) {
			return Settings{}, fmt.Errorf("kafka: unknown option %q; use %s", name, strings.Join(optionNames, ", "))
		}
	}
	settings := Settings{Brokers: strings.Split(brokers, ",")}
	if settings.TLS, err = parseTLS(options); err == nil {
		settings.SASL, err = parseSASL(options)
	}
	if err != nil {
		return Settings{}, fmt.Errorf("kafka: %w", err)
	}
	return settings, nil
}

// parseTLS turns TLS on with any option, so that a password goes in the clear
// only after tls=false.
func parseTLS(options url.Values) (*tls.Config, error) {
	on, err := strconv.ParseBool(cmp.Or(options.Get("tls"), strconv.FormatBool(len(options) > 0)))
	if err != nil {
		return nil, errors.New("tls is true or false")
	}
	if !on {
		return nil, nil
	}
	config := &tls.Config{}
	if path := options.Get("ca"); path != "" {
		if config.RootCAs, err = source.LoadAuthorities(path); err != nil {
			return nil, err
		}
	}
	if cert := options.Get("cert"); cert != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(options.Get("key"), cert))
		if err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func parseSASL(options url.Values) (sasl.Mechanism, error) {
	mechanism, user := strings.ToLower(options.Get("sasl")), options.Get("user")
	if mechanism == "" && user == "" {
		return nil, nil
	}
	algorithm := map[string]scram.Algorithm{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}[mechanism]
	if user == "" || algorithm == nil && mechanism != "plain" {
		return nil, errors.New("SASL needs user=NAME and sasl=plain, scram-sha-256 or scram-sha-512")
	}
	password, err := readPassword(options)
	if err != nil {
		return nil, err
	}
	if algorithm == nil {
		return plain.Mechanism{Username: user, Password: password}, nil
	}
	method, err := scram.Mechanism(algorithm, user, password)
	if err != nil {
		// The library's error quotes the password.
		return nil, errors.New("the user name or the password holds a character that SCRAM does not allow")
	}
	return method, nil
}

func readPassword(options url.Values) (string, error) {
	if path := options.Get("password_file"); path != "" {
		text, err := os.ReadFile(path)
		return strings.TrimRight(string(text), "\r\n"), err
	}
	variable := cmp.Or(options.Get("password_env"), PasswordVariable)
	if password := os.Getenv(variable); password != "" {
		return password, nil
	}
	return "", fmt.Errorf("no SASL password: set %s, or add password_file=FILE", variable)
}
