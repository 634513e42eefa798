package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/chit/chit/internal/vectors"
)

func init() { suite("fleet-log", fleetLog) }

// fleetLog runs the benchmarks of chit-log, which is a module of its own, and keeps the best rate of each.
func fleetLog(b *Bench) {
	const gates = 1000
	rounds, binary := b.N(50), b.Path("chit-log.test")
	build := exec.Command("go", "test", "-c", "-o", binary)
	build.Dir, build.Stderr = vectors.Repo("cmd", "chit-log"), os.Stderr
	must(build.Run())

	count := gates * rounds
	measure := func(name string) (best Usage) {
		for range b.runs {
			b.Once(Command{Env: []string{"TMPDIR=" + b.Dir}, Args: []string{
				binary, "-test.run=^$", "-test.bench=^Benchmark" + name + "$", "-test.benchtime=1x",
				"-gates=" + strconv.Itoa(gates), "-rounds=" + strconv.Itoa(rounds),
			}})
			metrics, fields := map[string]float64{}, strings.Fields(string(b.Stdout()))
			for i := 1; i < len(fields); i++ {
				metrics[fields[i]], _ = strconv.ParseFloat(fields[i-1], 64)
			}
			if metrics["entries/s"] == 0 {
				panic("no rate in " + string(b.Stdout()))
			}
			if wall := time.Duration(float64(count) / metrics["entries/s"] * float64(time.Second)); best.Wall == 0 || wall < best.Wall {
				best = Usage{Wall: wall, CPU: time.Duration(metrics["server-ns/entry"] * float64(count))}
			}
		}
		return best
	}
	report := func(r Row) {
		r.Count, r.Figure = count, fmt.Sprintf("%.0f a second", float64(count)/r.Usage.Wall.Seconds())
		b.Report(r)
	}
	report(Row{
		Name:  fmt.Sprintf("bare Tessera on disk, %d writers with %d entries each, waiting for an index", gates, rounds),
		Usage: measure("TesseraIndexOnly"),
	})
	base := measure("Tessera")
	report(Row{Name: "*Tessera*: the same, waiting for a checkpoint", Usage: base})
	report(Row{
		Name: "`chit-log`: as many gates over HTTP, each waiting for its proof", Usage: measure("ChitLog"), Base: base,
		Against: "*Tessera*", Faster: 0.5,
	})
}
