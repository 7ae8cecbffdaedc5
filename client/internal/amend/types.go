package amend

// Types lists the objects that [Handle] takes.
var Types = []string{typeEdit, typeDelete, typeReaction, typeRead, typeTimer}
