package ingest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// isFramed recognises the OpenTelemetry Collector's file exporter, which puts a length
// before each message that is protobuf or compressed.
func isFramed(head []byte) bool {
	return len(head) > 8 && binary.BigEndian.Uint32(head) <= MaxRecordBytes &&
		(isProtobuf(head[4:]) || bytes.HasPrefix(head[4:], zstdMagic) || bytes.HasPrefix(head[4:], []byte(`{"`)))
}

var frameDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxRecordBytes))
})

// frames yields each message, with its number as the line.
func (s *splitter) frames() error {
	var frame bytes.Buffer
	for s.line = 1; ; s.line++ {
		var size uint32
		err := binary.Read(s, binary.BigEndian, &size)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if size > MaxRecordBytes {
			s.tooLong(s.line, "")
			return nil
		}
		if frame.Reset(); err == nil {
			_, err = io.CopyN(&frame, s, int64(size))
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			s.yield(Record{}, errTornLine)
			return nil
		}
		data := frame.Bytes()
		if err == nil && bytes.HasPrefix(data, zstdMagic) {
			data, err = unpackFrame(data)
		}
		if err != nil || !s.yield(Record{data, s.source(s.line)}, nil) {
			return err
		}
	}
}

func unpackFrame(frame []byte) ([]byte, error) {
	decoder, err := frameDecoder()
	if err != nil {
		return nil, err
	}
	data, err := decoder.DecodeAll(frame, nil)
	if len(data) > 1<<20 && len(data)/maxZstdRatio > len(frame) {
		return nil, refusal{errors.New("refused as a decompression bomb")}
	}
	return data, err
}
