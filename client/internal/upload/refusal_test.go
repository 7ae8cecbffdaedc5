package upload

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client/internal/session"
)

func TestWhichOfAProxysAnswersEndAnUpload(t *testing.T) {
	for status, lasting := range map[int]bool{413: true, 403: true, 429: false, 502: false, 504: false} {
		err := refusal(&http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader("<html>"))})
		if session.Lasting(err) != lasting {
			t.Errorf("%d: %v", status, err)
		}
	}
}
