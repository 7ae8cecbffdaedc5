package contact

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

type requestRecord struct {
	Kind      client.RequestKind `json:"kind"`
	Account   string             `json:"account"`
	Name      string             `json:"name"`
	Note      string             `json:"note"`
	Group     string             `json:"group,omitzero"`
	GroupName string             `json:"group_name,omitzero"`
}

// Requests returns "godwit requests".
func Requests(env *cli.Env) *cobra.Command {
	return cli.Define("requests", "List all that waits for your answer, and the commands that give it.", "godwit sync && godwit requests",
		env.Local(func(ctx context.Context, c *client.Client, _ []string) error {
			requests, err := c.Requests(ctx)
			if err != nil {
				return err
			}
			var rows []output.Row
			var advice []string
			advised := map[string]bool{}
			for _, r := range requests {
				if !r.Incoming {
					continue
				}
				purpose, answers := describeRequest(r)
				rows = append(rows, output.Row{
					Record: requestRecord{r.Kind, r.Account, r.Name, r.Note, r.Group, r.GroupName},
					Cells:  []string{r.Account, r.Name + " " + purpose},
				})
				if !advised[answers] {
					advised[answers], advice = true, append(advice, answers)
				}
			}
			env.Out.List(rows, "No requests. `godwit sync` fetches new ones.")
			for _, answers := range advice {
				env.Out.Advise("%s", answers)
			}
			return nil
		}))
}

// describeRequest says what a request asks for, and how to answer it.
func describeRequest(r client.Request) (purpose, answers string) {
	const forAdministrators = "`godwit group approve CHAT WHO` or `godwit group reject CHAT WHO` answers an application, or a request for a key."
	note := output.When(r.Note != "", ": "+r.Note)
	switch r.Kind {
	case client.GroupInvitation:
		return "invites you to " + r.GroupName + note, "`godwit group join NAME` or `godwit group decline NAME` answers an invitation."
	case client.GroupApplication:
		return "asks to join " + r.GroupName + note, forAdministrators
	case client.GroupRecovery:
		return "asks for a new key to " + r.GroupName + note, forAdministrators
	case client.GroupMoveRequest:
		return "has moved " + r.GroupName + " " + r.Note,
			"`godwit group follow CHAT` follows a group that was taken over, which makes whoever moved it the owner. `godwit group decline CHAT` stays behind."
	}
	return "wants to be your contact" + note, "`godwit contact accept WHO` or `godwit contact dismiss WHO` answers a contact request."
}
