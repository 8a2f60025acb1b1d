package watch

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"tracewatch/ingest/kafka"
	"tracewatch/ingest/source"
	"tracewatch/internal/store"
)

// RunGroup runs a shard for each partition that the group gives this process,
// until the context ends.
func (s *Service) RunGroup(ctx context.Context, cluster *kafka.Cluster, group kafka.Group) error {
	return cluster.Join(ctx, group, s.config.Log, func(ctx context.Context, shares []*kafka.Share) error {
		s.config.Log.Info("joined the group", "group", group.Name, "partitions", len(shares))
		s.announce(len(shares), nil)
		shards, ctx := errgroup.WithContext(ctx)
		for _, share := range shares {
			shards.Go(func() error { return s.runShare(ctx, group.Topics[0], share, len(shares)) })
		}
		<-ctx.Done()
		err := shards.Wait()
		if errors.Is(err, store.ErrFenced) {
			// Its new owner goes on from the last checkpoint, and this process joins again.
			s.config.Log.Warn("lost a partition before its state was saved", "error", err)
			return nil
		}
		return err
	})
}

func (s *Service) runShare(ctx context.Context, topic string, share *kafka.Share, shares int) error {
	sh, err := s.open(store.PartitionShard(topic, share.Partition, share.Generation), s.config.Engine.MaxMemory/shares)
	if err != nil {
		return err
	}
	homes := homes{shard: sh, topic: topic, partition: strconv.Itoa(share.Partition), mine: map[string]bool{}}
	sh.admit = homes.admit
	s.announce(shares, sh)
	defer s.withdraw(sh)
	return sh.run(ctx, []source.Source{share.Source()})
}

// homes makes sure that no tenant is spread over partitions, whatever the keys
// look like. The first partition to meet a tenant puts a link to its own number
// in the store, under a keyed hash of the tenant's name.
type homes struct {
	*shard
	topic, partition string
	mine             map[string]bool
}

func (h *homes) admit(ctx context.Context, tenant string) error {
	if h.mine[tenant] {
		return nil
	}
	var home string
	err := h.insist(ctx, "record a tenant's partition", func() (err error) {
		home, err = h.claim(tenant)
		return err
	})
	if err != nil {
		return err
	}
	if home != h.partition {
		return fmt.Errorf("topic %s is not keyed by tenant: tenant %q is in partitions %s and %s, so a flow could be missed\n"+
			"run one watch without --group, which takes any keying, or key each message by its tenant on a new topic", h.topic, tenant, home, h.partition)
	}
	h.mine[tenant] = true
	return nil
}

func (h *homes) claim(tenant string) (string, error) {
	dir := filepath.Join(h.config.Store, "tenants")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name := hmac.New(sha256.New, h.config.Engine.Key)
	name.Write([]byte("tenant's partition\x00" + h.topic + "\x00" + tenant))
	link := filepath.Join(dir, hex.EncodeToString(name.Sum(nil)[:16]))
	if err := os.Symlink(h.partition, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return os.Readlink(link)
}
