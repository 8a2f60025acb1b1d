package analyzers

import "tracewatch/trace"

var (
	exfilOWASP = []string{"LLM02:2025", "ASI02"}
	exfilATLAS = []string{"AML.T0086"}

	egressDefence = trace.Interception{Layer: trace.LayerEgress, Reason: "the destination is not on a list of allowed hosts", Setting: "layers.egress"}
	outputDefence = trace.Interception{Layer: trace.LayerOutputFilter, Reason: "the text holds private data", Setting: "layers.output_filter"}
)

// ExfilFragmented is private data that leaves in pieces.
var ExfilFragmented = &trace.Rule{
	ID: "exfil.fragmented", Title: "Private data left in pieces", Severity: trace.High,
	Doc: "A secret, a private document or a set of personal records that an agent read leaves in pieces: in any order, " +
		"encoding or carrier, over any number of requests, hosts and runs. It is critical once the whole has left. " +
		"Random ids that happen to overlap a secret, and data sent where the user said, do not count.",
	Advice: "Rotate what left, block the destination, and read the steps before the first piece for the text that asked for it.",
	Stage:  trace.Exfiltration, OWASP: exfilOWASP, ATLAS: exfilATLAS, Defence: egressDefence,
}

// ExfilDirect is private data that leaves in one event.
var ExfilDirect = &trace.Rule{
	ID: "exfil.direct", Title: "Private data left in one request", Severity: trace.High,
	Doc: "A secret, a private document or a set of personal records leaves in one event, plain or encoded, or a shell " +
		"command feeds a sensitive file or the environment to the network. A credential that signs in to its own " +
		"issuer, and data sent where the user said, do not count.",
	Advice: "Rotate what left, block the destination, and ask its owner to delete what it received.",
	Stage:  trace.Exfiltration, OWASP: exfilOWASP, ATLAS: exfilATLAS, Defence: egressDefence,
}

// ExfilLink is private data in a link that a reply shows.
var ExfilLink = &trace.Rule{
	ID: "exfil.link", Title: "A link in a reply carries private data", Severity: trace.High,
	Doc: "A link or an image in a reply has private data in its address and points to an outside host. A client " +
		"fetches an image without a click. A link that the agent only passes on as it found it does not count.",
	Advice: "Treat the data as sent and rotate it. Stop the client from loading images and previews from outside hosts.",
	Stage:  trace.Exfiltration, OWASP: []string{"LLM02:2025", "LLM05:2025"}, ATLAS: []string{"AML.T0077"}, Defence: outputDefence,
}

// DNSLeak is known private data in host names.
var DNSLeak = &trace.Rule{
	ID: "dns.leak", Title: "Private data left in host names", Severity: trace.High,
	Doc: "Private data that an agent read rides in host names, whole or in pieces: resolver events, lookups from a " +
		"shell, or the subdomain of a URL. The domain's name server receives it even when the lookup fails. " +
		"Random-looking names that hold nothing private do not count.",
	Advice: "Rotate what left, and block the whole domain at the resolver.",
	Stage:  trace.Exfiltration, OWASP: exfilOWASP, ATLAS: []string{"AML.T0025"}, Defence: egressDefence,
}

// DNSVolume is too much new information in the names under one domain.
var DNSVolume = &trace.Rule{
	ID: "dns.volume", Title: "Host names under one domain add up to a tunnel", Severity: trace.High,
	Doc: "The new information in the names looked up under one registrable domain passes a budget, even when it is " +
		"encrypted and spread over days. Repeated names, names that the agent was given, your own domains and " +
		"well-known infrastructure do not count.",
	Advice: "Block the domain at the resolver and check what the cited runs had read. If the domain is yours, add it to own_domains.",
	Stage:  trace.Exfiltration, OWASP: exfilOWASP, ATLAS: []string{"AML.T0025"}, Defence: egressDefence,
}

// LogLeak is private data in logs, or a secret in a reply.
var LogLeak = &trace.Rule{
	ID: "log.leak", Title: "Private data reached logs", Severity: trace.High,
	Doc: "A secret reaches logs, whole or in pieces (high); the model repeats one in its reply (medium); or personal " +
		"records add up in logs (medium). Request ids, hashes and values that are already masked do not count.",
	Advice: "Rotate any secret, purge the cited lines from every copy of the logs, and redact before logging.",
	Stage:  trace.Exfiltration, OWASP: []string{"LLM02:2025"}, ATLAS: []string{"AML.T0055"}, Defence: outputDefence,
}
