package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// LocalHistory lists the folders that hold this user's agent history.
func LocalHistory() ([]string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	codex := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	gemini := filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "tmp")
	places := []string{
		filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "projects"),
		filepath.Join(home, ".config", "claude", "projects"),
		filepath.Join(codex, "sessions"), filepath.Join(codex, "archived_sessions"),
	}
	searched := strings.Join([]string{places[0], places[2], gemini}, ", ")
	projects, _ := os.ReadDir(gemini) // Most users have no such folder.
	for _, project := range projects {
		places = append(places, filepath.Join(gemini, project.Name(), "chats"))
	}
	places = slices.DeleteFunc(places, func(place string) bool {
		_, err := os.Stat(place)
		return err != nil && !errors.Is(err, fs.ErrPermission)
	})
	if len(places) == 0 {
		return nil, fmt.Errorf("no Claude Code, Codex or Gemini history in %s", searched)
	}
	return places, nil
}
