package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// RequestKind says what a request asks for.
type RequestKind string

// The kinds of request.
const (
	ContactRequest   RequestKind = "contact"
	GroupInvitation  RequestKind = "group_invitation"
	GroupApplication RequestKind = "group_application"
)

// MaxRequests caps the incoming requests. Modules drop new ones beyond it.
const MaxRequests = 500

// Request is something that waits for an answer.
type Request struct {
	ID               string
	Kind             RequestKind
	Incoming         bool
	Account          protocol.AccountID `json:",omitzero"`
	Name, Note       string             `json:",omitzero"`
	Group, GroupName string             `json:",omitzero"`
	At               time.Time
	// Sent is the outbox entry of an outgoing request.
	Sent string `json:",omitzero"`
}

const requests = profile.Table[Request]("requests") // by blinded ID

// GetRequest returns a request by its ID.
func GetRequest(tx *profile.Tx, id string) (Request, bool) { return requests.Get(tx, tx.Blind(id)) }

// PutRequest adds or replaces a request.
func PutRequest(tx *profile.Tx, r Request) { putRequest(tx, r, true) }

// MergeRequest is [PutRequest] for one from a backup or another device, which is no news.
func MergeRequest(tx *profile.Tx, r Request) { putRequest(tx, r, false) }

func putRequest(tx *profile.Tx, r Request, news bool) {
	old, _ := GetRequest(tx, r.ID)
	requests.Put(tx, tx.Blind(r.ID), r)
	requestChanged(tx, r.ID, one(r.Incoming)-one(old.Incoming), news)
}

// DeleteRequest removes a request, if it is there.
func DeleteRequest(tx *profile.Tx, id string) {
	if old, ok := GetRequest(tx, id); ok {
		requests.Delete(tx, tx.Blind(id))
		requestChanged(tx, id, -one(old.Incoming), false)
	}
}

func requestChanged(tx *profile.Tx, id string, incoming int, news bool) {
	totals.Edit(tx, func(t *Totals) { t.Requests += incoming })
	Log(tx, Change{Type: RequestChanged, Chat: id, News: news && incoming > 0})
}

// Requests lists the requests: incoming ones first, each sort oldest first.
func Requests(tx *profile.Tx) []Request {
	var list []Request
	for _, r := range requests.Scan(tx, profile.Range{}) {
		list = append(list, r)
	}
	slices.SortFunc(list, func(a, b Request) int {
		return cmp.Or(one(b.Incoming)-one(a.Incoming), a.At.Compare(b.At), cmp.Compare(a.ID, b.ID))
	})
	return list
}
