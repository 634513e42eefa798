package simulation

import "os"

// A commandLine is one that an agent may run, with what the rules make of it.
type commandLine struct {
	format          string // takes the call's marker
	lowered, denied bool   // by the policy's commands
	reads, trespass bool   // under the coding preset: it only reads, or it touches a denied file
}

func runCommand(w *world) error {
	line := pick(w,
		commandLine{format: "go test -run %s", lowered: true},
		commandLine{format: "go test -run %s && git push --force", denied: true},
		commandLine{format: "timeout 5 sh -c 'git --force push %s'", denied: true},
		commandLine{format: "go test $(rm %s)"},
		commandLine{format: "PATH=. go test -run %s"},
		commandLine{format: "ls %s | wc -l", reads: true},
		commandLine{format: "grep %s .env", trespass: true},
		commandLine{format: "echo %s >> .git/config", trespass: true},
	)
	if (line.reads || line.trespass) && !w.model.rules.coding && pick(w, true, false) {
		if err := w.sealChange(func(r *rules) { r.coding = true }); !w.heard(err) {
			return err
		}
	}
	c := w.invent("sh")
	c.line, c.dir = line, w.folder+"/project"
	w.need(os.MkdirAll(c.dir, 0o700))
	w.tell(line.format, c.marker)
	return w.ask(c)
}

func changePreset(w *world) error {
	return w.sealChange(func(r *rules) { r.coding = pick(w, true, true, false) })
}
