package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tracewatch/ingest"
	"tracewatch/ingest/follow"
	"tracewatch/ingest/kafka"
	"tracewatch/ingest/otlpserver"
	"tracewatch/ingest/source"
	"tracewatch/internal/watch"
)

// watchSources holds the flags that say what watch reads.
type watchSources struct {
	local   bool
	brokers string
	group   kafka.Group
	otlp    otlpserver.Config
}

func (s *watchSources) addFlags(cmd *cobra.Command) {
	s.group.Session = 30 * time.Second
	flags := cmd.Flags()
	flags.BoolVar(&s.local, "local", false, "follow your Claude Code, Codex and Gemini history")
	flags.StringVar(&s.brokers, "kafka", "", "Kafka `brokers`, as HOST:PORT,HOST:PORT?sasl=scram-sha-512&user=NAME&ca=FILE")
	flags.StringSliceVar(&s.group.Topics, "topic", nil, "read this Kafka `topic`; repeatable")
	flags.StringVar(&s.group.Name, "group", "", "share topics that are keyed by tenant through the consumer group with this `name`")
	flags.Var(period{&s.group.Session}, "group-timeout", "how long a member may be silent before its partitions move")
	flags.StringVar(&s.otlp.Address, "otlp", "", "receive OTLP, HTTP and gRPC, on this `address`; a bare port means loopback")
	flags.StringVar(&s.otlp.TokenFile, "otlp-token-file", "", "`file` with the bearer token that OTLP clients must send (default: $"+otlpserver.TokenVariable+")")
	flags.StringVar(&s.otlp.CertFile, "otlp-cert", "", "PEM `file` with the receiver's TLS certificate")
	flags.StringVar(&s.otlp.KeyFile, "otlp-key", "", "PEM `file` with its key")
	flags.StringVar(&s.otlp.ClientCAFile, "otlp-client-ca", "", "PEM `file` with the authorities that sign OTLP clients' certificates")
}

func (s *watchSources) check(paths []string, store string) error {
	others := len(paths) > 0 || s.local || s.otlp.Address != ""
	switch {
	case slices.ContainsFunc(paths, kafka.IsURL):
		return errors.New("name a topic as --kafka BROKERS --topic TOPIC")
	case (s.brokers == "") != (len(s.group.Topics) == 0):
		return errors.New("--kafka and --topic go together")
	case s.brokers == "" && !others:
		return errors.New("nothing to watch: name files or folders, or use --local, --kafka or --otlp")
	case s.group.Name != "" && others:
		return errors.New("--group shares only Kafka topics: watch files and OTLP in a process of their own")
	case s.group.Name != "" && store == "":
		return errors.New("--group needs --store: a folder that all members share, so that state can follow its partition")
	}
	return nil
}

// watch opens the sources, so that a mistake in any is said at once, and runs the service on them.
func (s *watchSources) watch(ctx context.Context, service *watch.Service, config watch.Config, paths, outputs []string) error {
	var sources []source.Source
	if s.brokers != "" {
		settings, err := kafka.ParseBrokers(s.brokers)
		if err != nil {
			return err
		}
		// Members must agree on the first topic.
		s.group.Topics = slices.Compact(slices.Sorted(slices.Values(s.group.Topics)))
		cluster, err := kafka.Connect(ctx, settings, s.group.Topics)
		if err != nil {
			return err
		}
		defer cluster.Close()
		if s.group.Name != "" {
			return service.RunGroup(ctx, cluster, s.group)
		}
		sources = append(sources, cluster.Topics(s.group.Topics))
	}
	if s.local {
		history, err := ingest.LocalHistory()
		if err != nil {
			return fmt.Errorf("--local: %w", err)
		}
		paths = append(paths, history...)
	}
	if len(paths) > 0 {
		files, err := follow.New(paths, outputs)
		if err != nil {
			return err
		}
		sources = append(sources, files)
	}
	var receiver *otlpserver.Server
	if s.otlp.Address != "" {
		var err error
		if receiver, err = otlpserver.Listen(s.otlp, config.Log); err != nil {
			return fmt.Errorf("--otlp: %w", err)
		}
		defer receiver.Close()
		config.Log.Info("receiving OTLP", "address", receiver.Address())
	}
	return service.Run(ctx, func(dir string) []source.Source {
		// What an earlier run acknowledged is read even without --otlp.
		spool := filepath.Join(dir, "otlp")
		if _, err := os.Stat(spool); err == nil || receiver != nil {
			return append(sources, otlpserver.Source(receiver, spool, config.Engine.Key))
		}
		return sources
	})
}
