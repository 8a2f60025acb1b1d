package report

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func answered(t *testing.T, format string, style Style, names []string, rows ...string) string {
	t.Helper()
	var out strings.Builder
	answer := NewAnswer(&out, format, style)
	err := answer.Columns(names)
	for _, row := range rows {
		var cells []json.RawMessage
		err = errors.Join(err, json.Unmarshal([]byte(row), &cells), answer.Row(cells))
	}
	if err := errors.Join(err, answer.Flush()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCSVCellsAreNoFormulas(t *testing.T) {
	got := answered(t, "csv", Style{}, []string{"=a", "b"},
		`["=1+1", -5]`, `["\t@SUM(A1)", "-2+3"]`, `["x;=1+1", "＝1"]`, `["a-b", null]`, `["\u001b[2J", "x\n+1"]`)
	if want := "'=a,b\n'=1+1,-5\n' @SUM(A1),'-2+3\nx;'=1+1,'＝1\na-b,\n<U+001B>[2J,x +1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATableFitsTheScreenAndSaysWhatItCut(t *testing.T) {
	got := answered(t, "table", Style{Width: 36}, []string{"tools", "text"}, `[["读", "b"], "\u001b`+strings.Repeat("x", 40)+`"]`, `[null, 7]`)
	if want := "tools  text\n读, b  <U+001B>xxxxxxxxxxxxxxxxxxxx…\n       7\n(2 rows; --format jsonl shows the cells that were cut)\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestJSONAnswersKeepOrderAndDigits(t *testing.T) {
	got := answered(t, "jsonl", Style{}, []string{"z", "a"}, "[12345678901234567890, {\"k\":\n\"\u202e\"}]")
	if want := `{"z":12345678901234567890,"a":{"k":"\u202e"}}` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
