// Package report writes results for people and for other programs.
package report

import (
	"bufio"
	"encoding/json"
	"io"
)

// JSONLines writes one JSON object a line.
func JSONLines[T any](w io.Writer, rows []T) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i := range rows {
		if err := encoder.Encode(&rows[i]); err != nil {
			return err
		}
	}
	return out.Flush()
}
