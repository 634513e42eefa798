package hook

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// A server is how a host has started an MCP server.
type server struct {
	name    string
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Dir     string            `json:"cwd"`
	// With any of these a host may connect instead, and never run the command.
	Type    string `json:"type"`
	URL     string `json:"url"`
	HTTPURL string `json:"httpUrl"`
	TCP     string `json:"tcp"`
}

func parseServer(name string, config []byte) *server {
	s := &server{name: name}
	if json.Unmarshal(config, s, lenient()) != nil { // what was not read may say anything
		return nil
	}
	return s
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
	if s == nil || h.SameHome == nil || h.Sender != "" || !s.runsInPlace() || !isThisProgram(s.Command) {
		return false
	}
	flags := proxyFlags(s.Args)
	home := flags["--home"]
	if home == "" && s.Env["CHIT_HOME"]+s.Env["XDG_CONFIG_HOME"] != "" || home != "" && !filepath.IsAbs(home) {
		return false // the proxy may be led to another home
	}
	return flags != nil && flags["--name"] == s.name && h.SameHome(home)
}

// runsInPlace reports whether the host runs the command, and so that the program, "." and "~" are what they are to the hook.
func (s *server) runsInPlace() bool {
	for name := range s.Env {
		if slices.Contains([]string{"PATH", "HOME", "USERPROFILE"}, strings.ToUpper(name)) {
			return false
		}
	}
	return s.Dir+s.URL+s.HTTPURL+s.TCP == "" && slices.Contains([]string{"", "stdio", "local"}, s.Type)
}

// proxyFlags reads a command line of `chit proxy`. It gives nil if there is any word that it does not know to be harmless.
// Under another sender or session, for one, the proxy would not know what this session has read.
func proxyFlags(args []string) map[string]string {
	if len(args) == 0 || args[0] != "proxy" {
		return nil
	}
	flags := map[string]string{}
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch flag {
		case "--credentials-only":
		case "--name", "--home", "--base", "--wait", "--url", "--header-file":
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			flags[flag] = value
		default:
			return nil
		}
	}
	return flags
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
