package hook

import (
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A server is how a host has started an MCP server.
type server struct {
	name    string
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

func parseServer(name string, config []byte) *server {
	s := decode[server](config)
	s.name = name
	return &s
}

func mcpTool(server, tool string) string { return "mcp__" + server + "__" + tool }

// nameMCPTool respells a tool that is named after its server. A name that fits two stays as it is.
func (e *event) nameMCPTool(servers []string, separator string) {
	servers = slices.DeleteFunc(servers, func(name string) bool { return !strings.HasPrefix(e.tool, name+separator) })
	if len(servers) == 1 {
		e.tool = mcpTool(servers[0], e.tool[len(servers[0]+separator):])
	}
}

// behindProxy reports whether this very program stands before the tool's server, and asks the same
// gate about the same name. To decide the call here as well would need two approvals for it.
func (h Hook) behindProxy(e *event) bool {
	s := e.server
	if s == nil || h.SameHome == nil || h.Sender != "" || !isThisProgram(s.Command) {
		return false
	}
	// Any of these may lead the proxy to another home.
	if s.Env["CHIT_HOME"]+s.Env["HOME"]+s.Env["XDG_CONFIG_HOME"] != "" {
		return false
	}
	var words []string
	for _, arg := range s.Args {
		if arg == "--" {
			break
		}
		words = append(words, strings.SplitN(arg, "=", 2)...)
	}
	value := func(flag string) (last string) {
		for i := 1; i < len(words); i++ {
			if words[i-1] == flag {
				last = words[i]
			}
		}
		return last
	}
	return len(words) > 0 && words[0] == "proxy" && value("--name") == s.name && value("--daemon") == "" && h.SameHome(value("--home"))
}

func isThisProgram(command string) bool {
	path, err := exec.LookPath(command)
	if err != nil {
		return false
	}
	self, _ := os.Executable()
	a, _ := os.Stat(self)
	b, _ := os.Stat(path)
	return os.SameFile(a, b)
}
