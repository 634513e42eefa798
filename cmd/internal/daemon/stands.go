package daemon

import (
	"errors"
	"net/http"
	"strconv"
)

func (s *Server) stands(c *caller, r *http.Request) (any, error) {
	index, err := strconv.ParseInt(r.URL.Query().Get("index"), 10, 64)
	if err != nil {
		return nil, malformed(errors.New("index must be the number of the entry that allowed the call"))
	}
	return s.Gate.Stands(r.Context(), c.Sender, r.URL.Query().Get("id"), index)
}
