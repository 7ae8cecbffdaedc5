package group

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// powers words what an invite's link does beyond letting its holder apply.
func powers(i client.GroupInvite) string {
	return output.When(i.Admit, "opens accounts") + output.When(i.Admit && i.Approve, " and ") + output.When(i.Approve, "approves by itself")
}

// advisePowers says what a link that has just been made allows, if that is more than to apply.
func advisePowers(ctx context.Context, out *output.Printer, c *client.Client, made client.GroupInvite, withFile bool) {
	if !made.Admit && !made.Approve {
		return
	}
	out.Advise("It %s, for up to %d %s. Whoever has it can use it; `godwit group revoke` ends it.",
		powers(made), made.MaxUses, output.When(made.MaxUses == 1, "person")+output.When(made.MaxUses > 1, "people"))
	if made.Approve {
		out.Advise("They get in whenever an administrator's Godwit is online, or runs `godwit sync`.")
	}
	if me, err := c.Account(ctx); err == nil && made.Admit && me.Home.Embedded {
		out.Advise("warning: their accounts will live on your own relay, and work only while your Godwit runs.")
	}
	if withFile {
		out.Advise("The file only lets people apply.")
	}
}
