// Package protocol holds the wire objects of Meshline Protocol 1.0 and Godwit's extensions
// to it: their JSON rules, validation, signing and error codes. It does no I/O.
//
// Wire JSON is read with [Decode] and written with [Encode]. Decoding checks structure:
// required fields, formats and sizes. Signatures, clocks and authority are checked by the
// Verify methods. Every refusal is an [*Error] with the code that the specification gives it.
//
// A signed object, such as [Certificate], is a plain body plus the JSON that it arrived in,
// unknown fields included. It always marshals as that JSON, so treat its fields as read-only.
package protocol
