package store

import (
	"crypto/hmac"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func (m *manifest) head(seq int64, mac string) []byte {
	text := fmt.Appendf(nil, "%020d %s ", seq, mac)
	return append(text, m.key.sign([]byte(headFile), text)+"\n"...)
}

// writeHead overwrites in place: the head has one size, so it needs no new
// space, and it is read only under the commit lock.
func (m *manifest) writeHead() error {
	path := filepath.Join(m.dir, headFile)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(replaceFile(path, m.head(m.seq, m.mac)), syncDir(m.dir))
	}
	if err != nil {
		return err
	}
	_, err = file.Write(m.head(m.seq, m.mac))
	return errors.Join(err, file.Close())
}

// checkHead compares the manifest with its head. The caller holds the commit lock.
func (m *manifest) checkHead() error {
	path := filepath.Join(m.dir, headFile)
	text, err := os.ReadFile(path)
	// A shard gets its head before its first file.
	if errors.Is(err, fs.ErrNotExist) {
		if files, _ := os.ReadDir(filepath.Join(m.dir, dataDir)); len(files) == 0 && m.seq <= 1 {
			return nil
		}
	}
	if err != nil {
		return err
	}
	var seq int64
	var mac string
	if _, err := fmt.Sscanf(string(text), "%d %s", &seq, &mac); err != nil || !hmac.Equal(text, m.head(seq, mac)) {
		return fmt.Errorf("%s was edited", path)
	}
	if seq > m.seq || seq == m.seq && mac != m.mac {
		return fmt.Errorf("%s was cut or replaced: it ends at entry %d, and the shard had reached entry %d", m.path(), m.seq, seq)
	}
	return nil
}
