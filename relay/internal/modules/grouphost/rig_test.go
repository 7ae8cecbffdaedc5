package grouphost

import (
	"crypto/rand"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	network = protocol.OpenNetwork
	day     = moduletest.Day
)

func must[T any](v T, err error) T        { return moduletest.Must(v, err) }
func refusal[T any](_ T, err error) error { return err }
func quote(v any) string                  { return string(protocol.MustEncode(v)) }

// rig is a host with one group.
type rig struct {
	*moduletest.Rig
	limits limits
	host   *Service
	group  group.ID
	secret protocol.Key32
	owner  *user
}

func onBothTransports(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("https", func(t *testing.T) { test(newRig(t, false)) })
	t.Run("websocket", func(t *testing.T) { test(newRig(t, true)) })
}

func newRig(t testing.TB, socket bool) *rig {
	r := &rig{limits: defaultLimits, secret: group.NewSecret()}
	r.Rig = moduletest.New(t, socket, func(m *moduletest.Rig) {
		r.host = newService(m.Env, m.Accounts, false, r.limits)
		m.Sweeps = []core.Sweep{r.host.SweepMessages, r.host.SweepRequests}
	})
	r.owner = r.user()
	p := r.owner.creation()
	r.group = p.Create.Group
	r.Want("", r.owner.Do(group.MethodCreate, p), "creating")
	return r
}

// because fails the test unless err has this code and this reason.
func (r *rig) because(code protocol.Code, reason protocol.Reason, err error, what string) {
	r.Helper()
	r.Want(code, err, what)
	r.equal(what, protocol.ReasonOf(err), reason)
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// stored returns everything that the host keeps.
func (r *rig) stored() (all []any) {
	r.Want("", r.Env.Store.View(r.Context(), func(reader relaystore.Reader) error {
		for _, table := range []any{headers, states, members, memberships, created, certificates, secrets, boxes,
			stagings, stagedBoxes, invites, inviteEnds, applications, recoveries, receipts, usage} {
			all = append(all, must(reader.Scan(reflect.ValueOf(table).String(), relaystore.Keys{})))
		}
		for _, kind := range []string{kind, timerKind} {
			log := relaystore.Log{Kind: kind, ID: string(r.group)}
			all = append(all, must(reader.Head(log)), must(reader.Read(log, relaystore.Span{})))
		}
		return nil
	}), "reading the store")
	return all
}

// refused checks that a call fails with this code and leaves nothing behind.
func (r *rig) refused(code protocol.Code, what string, call func() error) {
	r.Helper()
	before := r.stored()
	r.Want(code, call(), what)
	if !reflect.DeepEqual(before, r.stored()) {
		r.Fatalf("%s was refused, but changed the store", what)
	}
}

func (r *rig) state() group.State { return must(read(r.Context(), r.host, r.group, view.state)) }

type user struct {
	*moduletest.User
	r       *rig
	account protocol.AccountID
	private protocol.Key32 // its member key
}

func (r *rig) user() *user {
	u := r.DeviceOf(neo.GenerateKey())
	return &user{u, r, u.Cert.Account, group.NewSecret()}
}

func (u *user) otherDevice() *user { return &user{u.DeviceOf(u.Key), u.r, u.account, u.private} }

func accounts(users ...*user) (list []protocol.AccountID) {
	for _, u := range users {
		list = append(list, u.account)
	}
	return list
}

func ask[R any](u *user, m protocol.Method, params any) (result R, err error) {
	doc, err := u.Call(m, protocol.MustEncode(params))
	if err == nil {
		err = protocol.Decode(doc, &result)
	}
	return result, err
}

func (u *user) enrolment() group.Enrolment {
	return group.Enrolment{Account: u.account, Key: group.PublicKey(u.private)}
}

func (u *user) box(id group.ID, secret protocol.Key32) group.Box {
	context := group.ClientBox{Group: id, Account: u.account, Key: u.enrolment().Key, Commitment: group.Commit(network, id, secret)}
	return must(context.Seal(network, rand.Reader, secret))
}

func (u *user) creation() group.CreateParams {
	nonce := protocol.Random(16)
	id := group.DeriveID(network, u.account, u.ID, nonce)
	create := group.Create{Nonce: nonce, Name: "crew", Capacity: 600, Policy: group.PolicyAdmins, Owner: u.enrolment(), Commitment: group.Commit(network, id, u.r.secret)}
	return group.CreateParams{Create: must(group.State{ID: id}.Sign(network, u.Device, create)), Box: u.box(id, u.r.secret)}
}

func (u *user) sign(action group.Action) group.Operation {
	return must(u.r.state().Sign(network, u.Device, action))
}

func (u *user) act(action group.Action) error { return u.Do(action.Method(), u.sign(action)) }

func (u *user) newInvite(shape group.InviteBody) group.Invite {
	shape.ID, shape.Group, shape.Inviter = group.NewInviteID(), u.r.group, u.account
	shape.CreatedAt, shape.ExpiresAt = u.Now().Unix(), u.Now().Add(day).Unix()
	return must(shape.Sign(network, u.Device))
}

func (u *user) invite(shape group.InviteBody) group.InviteID {
	u.Helper()
	invite := u.newInvite(shape)
	u.Want("", u.Do(group.MethodInviteCreate, invite), "inviting")
	return invite.ID
}

func (u *user) revoke(id group.InviteID) error {
	return u.Do(group.MethodInviteRevoke, group.InviteParams{Group: u.r.group, Invite: id})
}

func (u *user) apply(id group.InviteID) error {
	return u.Do(group.MethodApplicationSubmit, must(group.ApplicationBody{Enrolment: u.enrolment(), Group: u.r.group, Invite: id}.Sign(network, u.Device)))
}

// approval admits the others, or with recovery replaces their keys.
func (u *user) approval(recovery bool, others ...*user) group.ApproveParams {
	p := group.ApproveParams{Commitment: group.Commit(network, u.r.group, u.r.secret), Boxes: group.Boxes{}}
	var named []group.Enrolment
	for _, other := range others {
		named, p.Boxes[other.account] = append(named, other.enrolment()), other.box(u.r.group, u.r.secret)
	}
	if p.Approval = u.sign(group.Approval{Members: named}); recovery {
		p.Approval = u.sign(group.RecoveryApproval{Members: named})
	}
	return p
}

func (u *user) approve(others ...*user) error {
	return u.Do(group.MethodApplicationApprove, u.approval(false, others...))
}

func (u *user) reject(m protocol.Method, others ...*user) error {
	return u.Do(m, group.RejectParams{Group: u.r.group, Accounts: accounts(others...)})
}

// join adds a member with this role.
func (r *rig) join(role group.Role) *user {
	r.Helper()
	u := r.user()
	r.Want("", protocol.First(u.apply(r.owner.invite(group.InviteBody{Invitee: u.account})), r.owner.approve(u)), "joining")
	if role == group.RoleAdmin {
		r.Want("", r.owner.act(group.RoleUpdate{Account: u.account, Role: role}), "promoting")
	}
	return u
}

// askRecovery loses the member key, and asks for a new one.
func (u *user) askRecovery() (group.Period, error) {
	u.private = group.NewSecret()
	return u.repeatRecovery()
}

func (u *user) repeatRecovery() (group.Period, error) {
	return ask[group.Period](u, group.MethodRecoverySubmit, must(group.RecoveryBody{Enrolment: u.enrolment(), Group: u.r.group}.Sign(network, u.Device)))
}

func (u *user) prepare(secret protocol.Key32, others ...*user) (group.Prepared, error) {
	id := u.r.group
	p := group.PrepareParams{Group: id, Base: group.Commit(network, id, u.r.secret), Commitment: group.Commit(network, id, secret), Boxes: group.Boxes{}}
	for _, other := range others {
		p.Boxes[other.account] = other.box(id, secret)
	}
	return ask[group.Prepared](u, group.MethodRotationPrepare, p)
}

func (u *user) commit(secret protocol.Key32, ownerKey *protocol.Key32) error {
	err := u.act(group.Rotation{Commitment: group.Commit(network, u.r.group, secret), OwnerKey: ownerKey})
	if err == nil {
		u.r.secret = secret
	}
	return err
}

func (u *user) sender() group.Sender {
	return group.Sender{Account: u.account, Device: u.Cert.ID(network)}
}

func (u *user) message(epoch int64, size int) group.Envelope {
	header := group.Header{MessageID: protocol.NewMessageID(), Group: u.r.group, Epoch: epoch, CreatedAt: u.Now().Unix()}
	return must(header.Seal(network, rand.Reader, u.Device, u.sender(), protocol.Key32{}, make([]byte, size)))
}

func (u *user) submit(envelope any) (int64, error) {
	receipt, err := ask[group.Receipt](u, group.MethodSend, envelope)
	return receipt.Sequence, err
}

func (u *user) send() (int64, error) { return u.submit(u.message(u.r.state().Epoch, 10)) }

func (u *user) sync(after int64, limit *int64) (group.Page, error) {
	return ask[group.Page](u, group.MethodSync, group.SyncParams{Group: u.r.group, After: &after, Limit: limit})
}

// messages reads the timeline in small pages and verifies it as a client does. It checks that this
// gives the host's own state, and returns the sequences of the messages.
func (u *user) messages() (sequences []int64) {
	u.Helper()
	s := group.State{ID: u.r.group, Host: u.ID, Sequence: -1}
	for more := true; more; {
		page, err := u.sync(s.Sequence, new(int64(3)))
		u.Want("", err, "reading")
		signers := must(page.Signers(network))
		for _, e := range page.Events {
			var step group.Step
			s, step, err = s.Apply(network, e, signers)
			u.Want("", protocol.First(err, step.Rejected), "verifying")
			if !step.Message.IsZero() {
				sequences = append(sequences, e.Sequence)
			}
		}
		more = page.HasMore
	}
	want := u.r.state()
	s.Sequence, s.Epoch = want.Sequence, want.Epoch // the host's are those of the last operation
	u.r.equal("the state", quote(s.Summary())+quote(s.Members)+quote(s.Head), quote(want.Summary())+quote(want.Members)+quote(want.Head))
	return sequences
}

func (u *user) keys(after int64, limit *int64) (group.KeyPage, error) {
	return ask[group.KeyPage](u, group.MethodKeySync, group.SyncParams{Group: u.r.group, After: &after, Limit: limit})
}

func (u *user) epochs() (list []int64) {
	u.Helper()
	page, err := u.keys(-1, nil)
	u.Want("", err, "reading keys")
	for _, key := range page.Keys {
		list = append(list, key.Epoch)
	}
	return list
}

// currentSecrets opens the newest key entry.
func (u *user) currentSecrets() (client, relay protocol.Key32) {
	u.Helper()
	epoch := slices.Max(u.epochs())
	key, s := must(u.keys(epoch-1, nil)).Keys[0], u.r.state()
	forMember := group.ClientBox{Group: s.ID, Account: u.account, Key: s.Members[u.account].Key, Commitment: s.Commitment}
	forDevice := group.RelayBox{Group: s.ID, Account: u.account, Device: u.sender().Device, Epoch: epoch}
	return must(forMember.Open(network, *key.Client, u.private)), must(forDevice.Open(network, key.Relay, u.Device.EncryptionKey()))
}

// list walks a list one entry at a time, and returns the values at a path in each entry.
func (u *user) list(m protocol.Method, field string, path ...string) (values []string) {
	u.Helper()
	for p := (group.ListParams{Group: u.r.group, Limit: new(int64(1))}); ; {
		page, err := ask[protocol.Doc](u, m, p)
		u.Want("", err, "listing")
		entries := slices.Collect(page.Get(field).Elements())
		if len(entries) > 1 || len(entries) == 0 && (p.Cursor != "" || string(page.Get(field)) != "[]") {
			u.Fatalf("a page of at most one is %s", page)
		}
		for _, entry := range entries {
			values = append(values, string(entry.Get(path[0]).Get(path[1])))
		}
		if page.Get("next") == nil {
			slices.Sort(values)
			return values
		}
		u.Want("", protocol.Decode(page.Get("next"), &p.Cursor), "the cursor")
	}
}

func quoted[T any](items ...T) (values []string) {
	for _, item := range items {
		values = append(values, quote(item))
	}
	slices.Sort(values)
	return values
}

func (u *user) wantApplicants(want ...*user) {
	u.Helper()
	u.r.equal("applicants", u.list(group.MethodApplicationList, "applications", "application", "account"), quoted(accounts(want...)...))
}

func (u *user) wantRecoveries(want ...*user) {
	u.Helper()
	u.r.equal("recoveries", u.list(group.MethodRecoveryList, "requests", "request", "account"), quoted(accounts(want...)...))
}

func (u *user) wantInvites(want ...group.InviteID) {
	u.Helper()
	u.r.equal("invites", u.list(group.MethodInviteList, "invites", "invite", "invite_id"), quoted(want...))
}

func (r *rig) wait(d time.Duration) { r.Clock.Add(int64(d / time.Second)) }
