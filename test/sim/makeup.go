package sim

import "slices"

// strain records that two accounts may have ceased to be contacts, so that one may wait for the other in vain.
func (w *world) strain(one, other *account) {
	if !w.isStrained(one, other.id) {
		w.strained = append(w.strained, [2]*account{one, other})
	}
}

// strainAskings is for when an invite or a request may have expired, or been lost.
func (w *world) strainAskings() {
	for _, asked := range w.askings {
		w.strain(asked.asker.account, asked.inviter.account)
	}
}

func (w *world) isStrained(a *account, otherID string) bool {
	return !w.madeUp && w.wasStrained(a, otherID)
}

func (w *world) wasStrained(a *account, otherID string) bool {
	other := w.accountByID(otherID)
	return slices.Contains(w.strained, [2]*account{a, other}) || slices.Contains(w.strained, [2]*account{other, a})
}

// makeUp lifts all blocks, and demands that one fresh invite and its acceptance make contacts of
// each strained pair, whatever has passed between them.
func (w *world) makeUp(d *dice) {
	if len(w.strained) == 0 {
		return
	}
	w.journal.note("all make up")
	for _, a := range w.accounts {
		first := w.first(a)
		blocked, _ := first.api().Blocked(w.ctx) // the checks have just read the device
		for _, b := range blocked {
			first.did("contacts unblocked", b.Name, first.api().Unblock(w.ctx, b.Account))
		}
	}
	w.settle()
	if w.failed() {
		return
	}
	for _, pair := range w.strained {
		i := d.IntN(2)
		w.startAsking(pick(d, w.devicesOf(pair[i])), pick(d, w.devicesOf(pair[1-i])))
	}
	w.madeUp = true
	w.settle()
	if w.failed() {
		return
	}
	for _, pair := range w.strained {
		for i, a := range pair {
			if chat, err := w.first(a).api().Chat(w.ctx, pair[1-i].id); err != nil || chat.ReadOnly {
				w.fail("stuck: %s cannot write to %s after a fresh invite: %s %v", a.name, pair[1-i].name, chat.Note, err)
			}
		}
	}
}
