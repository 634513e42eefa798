package witness

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestAServerThatDiesIsTriedAgain(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch calls.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default:
			_, _ = w.Write(body)
		}
	}))
	defer server.Close()
	answer, err := Call(t.Context(), server.URL, "add", []byte("entry"), 100)
	if err != nil || answer.Status != http.StatusOK || string(answer.Body) != "entry" {
		t.Errorf("got %+v, %v", answer, err)
	}
}
