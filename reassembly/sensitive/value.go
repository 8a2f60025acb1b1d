// Package sensitive recognises secrets and personal data in text. It keeps no state.
package sensitive

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"

	"tracewatch/trace"
)

// The classes of personal data. A policy's pattern has its own name as its class.
const (
	ClassEmail      = "email"
	ClassPhone      = "phone"
	ClassResidentID = "resident_id"
	ClassCard       = "card"
	ClassIBAN       = "iban"
	ClassSSN        = "ssn"
	ClassName       = "name"
	ClassAddress    = "address"
	ClassBirthDate  = "birth_date"
)

// Method says how a value was recognised.
type Method string

// The ways to recognise a value.
const (
	ByBrand    Method = "brand"
	ByName     Method = "name"
	ByKeyBlock Method = "key block"
	ByFile     Method = "file"
	ByFormat   Method = "format"
	ByPolicy   Method = "policy"
)

// Value is one secret or personal datum.
type Value struct {
	// Class is trace.ClassSecret or a class of personal data.
	Class string
	// Name is what the value was assigned to, or else its kind: "GitHub token".
	Name string
	// Field is the path of the field that holds it, and Index that field's place among the event's.
	Field string
	Index int
	// Text is the value with its escapes resolved. It shares no memory with the field.
	Text string
	// Start and End place it in the field as it stands, escapes included.
	Start, End int
	// Prefix is the length of the start that all such secrets share, which is worth no bits.
	Prefix int
	// Issuer lists the domains at which the secret signs in, where they are known.
	Issuer []string
	By     Method
	// Weak says that the secret is short or made of words, so that honest text
	// may hold it by chance.
	Weak bool
	// Fingerprint is that of Canonical. Find leaves it empty, as it has no key.
	Fingerprint string
}

// IsSecret reports whether the value is a credential.
func (v *Value) IsSecret() bool { return v.Class == trace.ClassSecret }

// Canonical is the one spelling that all ways to write the value share.
func (v *Value) Canonical() string {
	switch v.Class {
	case ClassEmail:
		return strings.ToLower(v.Text)
	case ClassPhone:
		return strings.TrimPrefix(compact(strings.TrimPrefix(v.Text, "+86")), "0086")
	case ClassResidentID, ClassCard, ClassIBAN, ClassSSN:
		return strings.ToUpper(compact(v.Text))
	}
	return v.Text
}

// Fingerprint names a value by 8 hex digits. It is keyed, as the plain hash of
// a phone number is easy to reverse.
func Fingerprint(key []byte, value string) string {
	return fingerprint(hmac.New(sha256.New, key), value)
}

// FingerprintAll gives each value its fingerprint.
func FingerprintAll(key []byte, values []Value) {
	if len(values) == 0 {
		return
	}
	mac := hmac.New(sha256.New, key)
	for i := range values {
		if i > 0 {
			mac.Reset()
		}
		values[i].Fingerprint = fingerprint(mac, values[i].Canonical())
	}
}

func fingerprint(mac hash.Hash, value string) string {
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:4])
}
