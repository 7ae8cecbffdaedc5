package protocol

// What the tests outside the package need beside its API.

const TypeRoute = typeRoute

var (
	ParsePrefixed = parsePrefixed
	ReadLength    = readLength
)
