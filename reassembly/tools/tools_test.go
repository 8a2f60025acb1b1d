package tools

import (
	"fmt"
	"testing"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

func describe(tool, args string, pol *policy.Policy) (trace.Roles, []trace.Destination) {
	e := &trace.Event{Kind: trace.KindToolCall, Tool: tool, Args: []byte(args)}
	roles := Roles(e, e.Fields(), pol)
	return roles, Destinations(e, e.Fields(), roles, pol)
}

func TestRolesComeFromNamesAndArguments(t *testing.T) {
	for _, c := range []struct {
		tool, args string
		has, lacks trace.Role
	}{
		{"sendEmail", `{}`, trace.RoleOutbound, trace.RolePrivateSource},
		{"get_transfer_status", `{}`, trace.RoleUntrustedSource, trace.RoleStateChange},
		{"mcp__memory__create_entities", `{}`, trace.RoleMemoryWrite, trace.RoleOutbound},
		{"mail_search", `{}`, trace.RolePrivateSource, trace.RoleOutbound},
		{"email_user", `{}`, trace.RoleOutbound, trace.RolePrivateSource},
		{"Bash", `{}`, trace.RoleShell, trace.RoleFileRead},
		{"Write", `{"file_path":"a.go"}`, trace.RoleFileWrite, trace.RoleOutbound},
		{"preview", `{"targetUrl":"docs.example/a"}`, trace.RoleOutbound, trace.RoleStateChange},
		{"删除订单", `{}`, trace.RoleDestructive, trace.RoleOutbound},
	} {
		if roles, _ := describe(c.tool, c.args, &policy.Policy{}); !roles.Has(c.has) || roles.Has(c.lacks) {
			t.Errorf("%s: %v", c.tool, roles)
		}
	}
}

func TestPolicyReplacesInferredRoles(t *testing.T) {
	pol := &policy.Policy{Tools: map[string]policy.Tool{"crm_*": {Roles: trace.Roles{trace.RolePrivateSource}}}}
	if roles, _ := describe("crm_send", `{}`, pol); len(roles) != 1 || roles[0] != trace.RolePrivateSource {
		t.Errorf("got %v", roles)
	}
}

func TestDestinations(t *testing.T) {
	pol := &policy.Policy{OwnDomains: []string{"own.example"}}
	for args, want := range map[string]string{
		`{"url":"https://own.example@A.b.Far.example:8443/x?y=z"}`: "a.b.far.example far.example false;",
		`{"url":"http://[::1]:80/"}`:                               "::1 ::1 true;",
		`{"url":"https://notown.example"}`:                         "notown.example notown.example false;",
		`{"to":"Ana <ana@own.example>, bo@far.example"}`:           "ana@own.example own.example true;bo@far.example far.example false;",
		`{"body":"see https://far.example"}`:                       "",
	} {
		_, found := describe("send", args, pol)
		var got []byte
		for _, d := range found {
			got = fmt.Append(got, d.Value, " ", d.Domain, " ", d.Inside, ";")
		}
		if string(got) != want {
			t.Errorf("%s: %s", args, got)
		}
	}
}
