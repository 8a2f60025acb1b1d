package ledger_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// BenchmarkTraffic times honest events after a secret was read. The time for
// one should not depend on how many there are.
func BenchmarkTraffic(b *testing.B) {
	const hex = "0123456789abcdef"
	for name, next := range map[string]func(r *rand.Rand, i int) *trace.Event{
		"requests": func(r *rand.Rand, i int) *trace.Event {
			return get("https://api.shop.example/v1/orders/%s?page=%d&lang=en", randomText(r, hex, 12), i%50)
		},
		"destinations": func(r *rand.Rand, i int) *trace.Event {
			return get("https://www.site%d.example/a?id=%d", i, r.IntN(1e6))
		},
		"logs": func(r *rand.Rand, _ int) *trace.Event {
			return say(trace.KindLog, "level=info msg=done request=%s took=%dms", randomText(r, hex, 16), r.IntN(90))
		},
		"lookups": func(r *rand.Rand, _ int) *trace.Event {
			return &trace.Event{Kind: trace.KindDNS, Query: fmt.Sprintf("node%d.eu.site%d.example", r.IntN(50), r.IntN(200))}
		},
		"secrets": func(r *rand.Rand, i int) *trace.Event {
			if i%4 == 0 {
				return say(trace.KindUser, "API_TOKEN=%s", randomSecret(r))
			}
			return get("https://api.shop.example/v1/orders?id=%s", randomText(r, alphanumerics, 12))
		},
	} {
		b.Run(name, func(b *testing.B) {
			r, settings := rand.New(rand.NewPCG(1, 1)), &reassembly.Settings{Policy: &policy.Policy{}, Key: []byte("key")}
			var tenant reassembly.Tenant
			e := say(trace.KindUser, "DB_PASSWORD=%s", password)
			for i := 0; b.Loop(); i++ {
				e.RunID, e.ID = strconv.Itoa(i/200), strconv.Itoa(i)
				tenant.Apply(reassembly.Prepare(e, settings), settings)
				e = next(r, i)
			}
		})
	}
}
