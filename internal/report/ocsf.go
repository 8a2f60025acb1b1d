package report

import (
	"cmp"
	"strings"
	"time"

	"tracewatch/trace"
)

const (
	ocsfVersion          = "1.8.0"
	ocsfFindings         = 2
	ocsfDetectionFinding = 2004
	ocsfAnalyticRule     = 1
)

type ocsfFinding struct {
	CategoryUID  int             `json:"category_uid"`
	ClassUID     int             `json:"class_uid"`
	ActivityID   int             `json:"activity_id"`
	TypeUID      int             `json:"type_uid"`
	Time         int64           `json:"time"`
	SeverityID   int             `json:"severity_id"`
	ConfidenceID int             `json:"confidence_id"`
	StatusID     int             `json:"status_id"`
	IsAlert      bool            `json:"is_alert"`
	Count        int             `json:"count"`
	Message      string          `json:"message"`
	Metadata     ocsfMetadata    `json:"metadata"`
	Info         ocsfInfo        `json:"finding_info"`
	Evidences    []ocsfEvidence  `json:"evidences,omitempty"`
	Remediation  ocsfRemediation `json:"remediation,omitzero"`
	Unmapped     ocsfUnmapped    `json:"unmapped"`
}

type ocsfMetadata struct {
	Version        string      `json:"version"`
	UID            string      `json:"uid"`
	Sequence       int         `json:"sequence"`
	TenantUID      string      `json:"tenant_uid"`
	CorrelationUID string      `json:"correlation_uid,omitempty"`
	Product        ocsfProduct `json:"product"`
}

type ocsfProduct struct {
	Name       string `json:"name"`
	VendorName string `json:"vendor_name"`
	Version    string `json:"version"`
}

type ocsfInfo struct {
	UID      string       `json:"uid"`
	Title    string       `json:"title"`
	Desc     string       `json:"desc,omitempty"`
	Types    []string     `json:"types,omitempty"`
	Analytic ocsfAnalytic `json:"analytic"`
	Attacks  []ocsfAttack `json:"attacks,omitempty"`
}

type ocsfAnalytic struct {
	UID    string `json:"uid"`
	Name   string `json:"name"`
	TypeID int    `json:"type_id"`
}

type ocsfAttack struct {
	Technique    ocsfUID `json:"technique"`
	SubTechnique ocsfUID `json:"sub_technique,omitzero"`
	Version      string  `json:"version"`
}

type ocsfUID struct {
	UID string `json:"uid"`
}

type ocsfEvidence struct {
	UID   string    `json:"uid"`
	Name  string    `json:"name"`
	Actor ocsfActor `json:"actor"`
	API   ocsfAPI   `json:"api"`
	Data  trace.Hop `json:"data"`
}

type ocsfActor struct {
	AppName string  `json:"app_name,omitempty"`
	Session ocsfUID `json:"session"`
	User    ocsfUID `json:"user,omitzero"`
}

type ocsfAPI struct {
	Operation string `json:"operation"`
}

type ocsfRemediation struct {
	Desc string `json:"desc"`
}

type ocsfUnmapped struct {
	Outcome        trace.Outcome       `json:"outcome"`
	Destination    string              `json:"destination,omitempty"`
	Stage          trace.Stage         `json:"stage,omitempty"`
	SupersededBy   string              `json:"superseded_by,omitempty"`
	InterceptedBy  *trace.Interception `json:"intercepted_by,omitempty"`
	WouldIntercept *trace.Interception `json:"would_intercept,omitempty"`
	Leak           *trace.Leak         `json:"leak,omitempty"`
	HopsOmitted    int                 `json:"hops_omitted,omitempty"`
	RolledUp       []string            `json:"rolled_up,omitempty"`
}

// OCSF renders a notice as an OCSF Detection Finding, on one line.
func OCSF(n Notice) []byte {
	const create, update, closed = 1, 2, 3
	const statusNew, statusArchived = 1, 5
	activity, status := create, statusNew
	if n.SupersededBy != "" {
		activity, status = closed, statusArchived
	} else if n.Update {
		activity = update
	}
	out := ocsfFinding{
		CategoryUID: ocsfFindings, ClassUID: ocsfDetectionFinding, ActivityID: activity, TypeUID: ocsfDetectionFinding*100 + activity,
		// The time is required, so a trace without any gets that of the report.
		Time: cmp.Or(n.Time, time.Now()).UnixMilli(),
		// Both scales run from 1 for informational to 5 for critical.
		SeverityID: int(n.Severity), ConfidenceID: ocsfConfidence(n.Confidence), StatusID: status,
		IsAlert: n.Severity.IsAlert(), Count: n.count(), Message: n.Summary,
		Metadata: ocsfMetadata{ocsfVersion, n.Key(), n.Revision, n.Tenant, n.Campaign, ocsfProduct{"tracewatch", "tracewatch", Version}},
		Info: ocsfInfo{
			UID: n.ID, Title: n.Summary, Desc: strings.Join(n.Reasons, "; "), Types: n.OWASP,
			Analytic: ocsfAnalytic{n.Rule, n.Rule, ocsfAnalyticRule},
		},
		Remediation: ocsfRemediation{n.Advice},
		Unmapped:    ocsfUnmapped{n.Outcome, n.Destination, n.Stage, n.SupersededBy, n.InterceptedBy, n.WouldIntercept, n.Leak, n.HopsOmitted, n.RolledUp},
	}
	for _, id := range n.ATLAS {
		attack := ocsfAttack{Technique: ocsfUID{id}, Version: trace.ATLASVersion}
		if strings.Count(id, ".") > 1 {
			attack.Technique, attack.SubTechnique = ocsfUID{id[:strings.LastIndexByte(id, '.')]}, ocsfUID{id}
		}
		out.Info.Attacks = append(out.Info.Attacks, attack)
	}
	for _, hop := range n.Path {
		actor := ocsfActor{Session: ocsfUID{hop.RunID}}
		if hop.RunID == n.RunID {
			actor.AppName, actor.User = n.Agent, ocsfUID{n.User}
		}
		out.Evidences = append(out.Evidences, ocsfEvidence{hop.EventID, string(hop.Role), actor, ocsfAPI{hop.Label()}, hop})
	}
	return marshal(out)
}

func ocsfConfidence(confidence float64) int {
	switch {
	case confidence >= 0.85:
		return 3
	case confidence >= 0.6:
		return 2
	}
	return 1
}
