package serve

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Error is a refusal that the client may read.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"error"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error with an HTTP status and a code such as "not-found".
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadRequest makes the Error for a request whose content is refused.
func BadRequest(format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, "bad-request", format, args...)
}

func tooLarge(limit int64) *Error {
	return Errorf(http.StatusRequestEntityTooLarge, "payload-too-large", "a request may hold at most %d bytes", limit)
}

// Body reads a request that has passed Guard, less any byte-order mark. Pass its error to Fail.
func Body(r *http.Request) ([]byte, error) {
	// A stated length saves growing the buffer, but it costs the client nothing to state.
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 256<<10)+bytes.MinRead))
	_, err := buffer.ReadFrom(r.Body)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge(over.Limit)
	} else if err != nil {
		return nil, BadRequest("the request's body did not arrive whole")
	}
	return bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff")), nil
}

// JSON answers with v, as one line that nothing may cache or take for a page.
func JSON(w http.ResponseWriter, status int, v any) {
	body, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		Fail(w, err)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client has gone, and there is nobody to tell
}

// Fail answers with an Error. Any other error may hold paths or secrets, so it
// goes to the operator's log and the client learns only that there was one.
func Fail(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		slog.Error("request failed", "error", err)
		refusal = Errorf(http.StatusInternalServerError, "internal-error", "the service failed; its own output says why")
	}
	JSON(w, refusal.Status, refusal)
}
