package protocol

import (
	"net/url"
	"strings"
)

// IsMarkdown reports whether the text is CommonMark. Any other format is shown as plain text.
func (b Body) IsMarkdown() bool {
	name, _, _ := strings.Cut(b.ContentType, ";")
	params, err := parseMediaType(b.ContentType)
	variant, given := params["variant"]
	return err == nil && strings.EqualFold(strings.TrimSpace(name), Markdown) &&
		(!given || strings.EqualFold(variant, "CommonMark"))
}

// ParseHashURI reads "ni:///sha-256;<digest>", by which a Markdown body refers to an attachment.
// Its parts are split before they are percent-decoded.
func ParseHashURI(uri string) (hash Digest, ok bool) {
	scheme, path, ok := strings.Cut(uri, ":///")
	name, digest, _ := strings.Cut(path, ";")
	name, nameErr := url.PathUnescape(name)
	digest, digestErr := url.PathUnescape(digest)
	err := First(nameErr, digestErr, readFixed(hash[:], "", []byte(digest)))
	return hash, ok && err == nil && strings.EqualFold(scheme, "ni") && name == "sha-256"
}
