package report

import (
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"tracewatch/trace"
)

type sarifLog struct {
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Results []sarifResult `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID         string `json:"id"`
	Properties struct {
		Tags []string `json:"tags,omitempty"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      sarifMessage      `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
	CodeFlows    []sarifCodeFlow   `json:"codeFlows,omitempty"`
	Properties   map[string]string `json:"properties"`
}

type sarifMessage struct {
	Text string `json:"text"`
}

type sarifCodeFlow struct {
	ThreadFlows []sarifThreadFlow `json:"threadFlows"`
}

type sarifThreadFlow struct {
	Locations []sarifStep `json:"locations"`
}

type sarifStep struct {
	Location       sarifLocation `json:"location"`
	ExecutionOrder int           `json:"executionOrder"`
}

type sarifLocation struct {
	Message  sarifMessage   `json:"message"`
	Physical *sarifPhysical `json:"physicalLocation,omitempty"`
	Logical  []sarifLogical `json:"logicalLocations,omitempty"`
}

type sarifPhysical struct {
	Artifact struct {
		URI string `json:"uri"`
	} `json:"artifactLocation"`
	Region struct {
		StartLine int `json:"startLine"`
	} `json:"region"`
}

type sarifLogical struct {
	Name string `json:"name"`
}

var sarifLevel = map[trace.Severity]string{trace.Info: "note", trace.Low: "note", trace.Medium: "warning", trace.High: "error", trace.Critical: "error"}

// In a SARIF message, square brackets make links and braces are placeholders.
var sarifEscape = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`, `{`, `{{`, `}`, `}}`)

func sarifText(text string) sarifMessage {
	return sarifMessage{sarifEscape.Replace(trace.Printable(text))}
}

// SARIF writes a SARIF 2.1.0 log in which each finding's path is a code flow.
func SARIF(w io.Writer, findings []trace.Finding) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := sarifDriver{"tracewatch", Version, []sarifRule{}}
	for _, f := range findings {
		if !slices.ContainsFunc(driver.Rules, func(r sarifRule) bool { return r.ID == f.Rule }) {
			rule := sarifRule{ID: f.Rule}
			rule.Properties.Tags = slices.Concat(f.OWASP, f.ATLAS)
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{
			RuleID: f.Rule, Level: sarifLevel[f.Severity], Message: sarifText(f.Summary), Locations: []sarifLocation{},
			Fingerprints: map[string]string{"findingId/v1": f.ID},
			Properties:   map[string]string{"severity": f.Severity.String(), "outcome": string(f.Outcome), "tenant": f.Tenant, "run": f.RunID, "nextStep": f.Advice},
		}
		var steps []sarifStep
		for i, hop := range f.Path {
			steps = append(steps, sarifStep{sarifPlace(hop), i + 1})
		}
		if len(steps) > 0 {
			result.Locations = append(result.Locations, steps[len(steps)-1].Location)
			result.CodeFlows = []sarifCodeFlow{{[]sarifThreadFlow{{steps}}}}
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = driver
	return JSONLines(w, []sarifLog{{"2.1.0", []sarifRun{run}}})
}

func sarifPlace(hop trace.Hop) sarifLocation {
	place := sarifLocation{Message: sarifText(fmt.Sprintf("%s, %s: %s", hop.Role, hop.Label(), hop.Excerpt))}
	path, line, ok := hop.Origin.FileLine()
	if !ok || line < 1 {
		place.Logical = []sarifLogical{{string(hop.Origin)}}
		return place
	}
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme = "file"
	}
	place.Physical = &sarifPhysical{}
	place.Physical.Artifact.URI, place.Physical.Region.StartLine = uri.String(), line
	return place
}
