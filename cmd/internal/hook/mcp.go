package hook

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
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

// nameMCPTool respells a tool that is named after its server, and gives that. A name that fits two stays as it is.
func (e *event) nameMCPTool(servers []string, separator string) (server string) {
	servers = slices.DeleteFunc(servers, func(name string) bool { return !strings.HasPrefix(e.tool, name+separator) })
	if len(servers) != 1 {
		return ""
	}
	e.tool = mcpTool(servers[0], e.tool[len(servers[0]+separator):])
	return servers[0]
}

// mentions reports whether any of some files holds a server's name, and so may put another server in its place.
func mentions(name string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		text, _ := os.ReadFile(path) // what the hook cannot read, nor can its host
		return bytes.Contains(text, []byte(name))
	})
}

// inAndAbove gives the paths that some names have in a folder, and in each that is above it.
func inAndAbove(dir string, names ...string) (paths []string) {
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
		if dir == filepath.Dir(dir) {
			return paths
		}
	}
}

// behindProxy reports whether this very program stands before the tool's server, and asks the same
// gate about the same name. To decide the call here as well would need two approvals for it.
func (h Hook) behindProxy(e *event) bool {
	s := e.server
	if s == nil || h.SameHome == nil || h.Sender != "" || !isThisProgram(s.Command) {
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
	home := value("--home")
	if home == "" && s.Env["CHIT_HOME"]+s.Env["HOME"]+s.Env["XDG_CONFIG_HOME"] != "" || home != "" && !filepath.IsAbs(home) {
		return false // the proxy may be led to another home
	}
	// Under another sender or session, the proxy would not know what this session has read.
	sameCaller := value("--daemon")+value("--sender")+value("--session") == ""
	return len(words) > 0 && words[0] == "proxy" && value("--name") == s.name && sameCaller && h.SameHome(home)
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
