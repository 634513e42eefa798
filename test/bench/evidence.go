package main

import (
	"fmt"
	"os"
)

func init() { suite("evidence", evidenceSuite) }

func evidenceSuite(b *Bench) {
	n, dir := b.N(1_000_000), b.Path("home")
	agent := b.gateHome(dir, 20)
	early := b.writeFile("early", string(got(os.ReadFile(b.Path("home", "log", "checkpoint")))))
	lengthen(dir, agent, n, 64)
	for _, proof := range [][]string{{"one entry", fmt.Sprint(n / 3)}, {"growth", "--since=" + early}} {
		prove := b.Chit("audit", "prove", proof[1])
		prove.Runs = shortRuns
		usage := b.Time(prove)
		b.Once(b.ChitVerify(b.writeFile("proof", string(b.Stdout()))))
		b.Report(Row{
			Name: fmt.Sprintf("`chit audit prove`, %s, from %d entries", proof[0], n), Usage: usage,
			Base: b.Version(), Against: "`chit --version`", Within: 3,
		})
	}

	replay := b.Time(b.Chit("audit", "replay"))
	b.Report(Row{Name: "`chit audit replay`, the same log", Usage: replay, Count: n})
	megabytes := func(name string) float64 { return float64(got(os.Stat(b.Path(name))).Size()) / 1e6 }
	report := b.Time(b.Chit("audit", "report", "-o", b.Path("report.html")))
	b.Report(Row{
		Name: "`chit audit report`", Usage: report, Count: n, Base: replay, Against: "a replay", Within: 2, MaxMiB: replayMiB,
		Figure: fmt.Sprintf("%.1f MB", megabytes("report.html")), Goal: "< 5 MB", Missed: megabytes("report.html") >= 5,
	})
	export := b.Once(b.Chit("audit", "export", "-o", b.Path("bundle.zip")))
	b.Report(Row{Name: "`chit audit export`", Usage: export, Count: n, Figure: fmt.Sprintf("%.0f MB", megabytes("bundle.zip"))})
	b.Report(Row{
		Name: "`chit-verify replay` of that bundle", Usage: b.Once(b.ChitVerify("replay", b.Path("bundle.zip"))), Count: n, Base: replay,
		Against: "the folder",
	})
}
