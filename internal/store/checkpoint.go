package store

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// cipher returns AES-256-CTR under a key that only this file has. The signed
// manifest holds the ciphertext's hash, which makes it encrypt-then-MAC and
// lets large states stream.
func (w *Writer) cipher(name string) (cipher.Stream, error) {
	block, err := aes.NewCipher(derive(w.key, "checkpoint", name))
	if err != nil {
		return nil, err
	}
	return cipher.NewCTR(block, make([]byte, aes.BlockSize)), nil
}

// Checkpoint publishes the state that save writes, encrypted. It replaces the checkpoint before.
func (w *Writer) Checkpoint(save func(io.Writer) error) error {
	return w.commit("checkpoint", func(c *change) error {
		f, err := w.manifest.writeFile("checkpoint", ".enc", func(name string, out io.Writer) error {
			stream, err := w.cipher(name)
			if err != nil {
				return err
			}
			packed, err := zstd.NewWriter(cipher.StreamWriter{S: stream, W: out}, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2))
			if err != nil {
				return err
			}
			return errors.Join(save(packed), packed.Close())
		})
		if err == nil {
			c.Checkpoint = &f
		}
		return err
	})
}

// Resume hands the last checkpoint's state to load, if there is one.
func (w *Writer) Resume(load func(io.Reader) error) error {
	return w.commit("resume", func(*change) error {
		last := w.manifest.checkpoint
		if last == nil {
			return nil
		}
		in, err := w.manifest.openIntact(*last)
		if err != nil {
			return fmt.Errorf("read checkpoint: %w", err)
		}
		defer in.Close()
		stream, err := w.cipher(last.Name)
		if err != nil {
			return err
		}
		state, err := zstd.NewReader(cipher.StreamReader{S: stream, R: bufio.NewReader(in)}, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer state.Close()
		return load(state)
	})
}
