package doctor

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/service"
)

// checkService finds nothing where none is installed.
func checkService(ctx context.Context, s service.Service) []client.Finding {
	status, err := s.Status(ctx)
	if problem := output.Explain(err); problem != nil {
		return []client.Finding{{Check: "service", Detail: problem.Message, Advice: problem.Hint}}
	}
	if status.State == service.NotInstalled {
		return nil
	}
	return []client.Finding{{Check: "service", OK: status.Advice() == "", Detail: status.Summary(), Advice: status.Advice()}}
}
