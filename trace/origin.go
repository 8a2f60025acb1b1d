package trace

import (
	"strconv"
	"strings"
)

// Origin says where an event was read: "day1.jsonl:41" or "traces/3@1207".
type Origin string

// FileOrigin names a line of a file, counted from 1.
func FileOrigin(path string, line int64) Origin {
	var digits [20]byte
	return Origin(path + ":" + string(strconv.AppendInt(digits[:0], line, 10)))
}

// KafkaOrigin names a message of a topic.
func KafkaOrigin(topic string, partition int, offset int64) Origin {
	var digits [20]byte
	return Origin(topic + "/" + strconv.Itoa(partition) + "@" + string(strconv.AppendInt(digits[:0], offset, 10)))
}

// FileLine takes a file origin apart. It reports false for any other origin.
func (o Origin) FileLine() (path string, line int, ok bool) {
	colon := strings.LastIndexByte(string(o), ':')
	if colon < 0 {
		return "", 0, false
	}
	line, err := strconv.Atoi(string(o[colon+1:]))
	return string(o[:colon]), line, err == nil
}
