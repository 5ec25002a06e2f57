package main

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
)

// peakMemory measures from a small process, since Linux counts a parent's memory in its child's peak.
const peakMemory = `
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
`

func TestManyPartitionsStayWithinMemory(t *testing.T) {
	// The rows are more than the budget holds, so they must spill.
	spec := writeSpec(t, "source: {url: %s}\noutput: {url: table, partition_by: [k]}", rotating(t, 50_000, 5000, 3000))
	sluice, err := exec.LookPath("sluice")
	check(t, err)
	peak, err := strconv.Atoi(strings.TrimSpace(string(testenv.Python(t, peakMemory, sluice, "run", spec, "--memory", "128MiB"))))
	if err != nil || peak > 128 {
		t.Errorf("peak memory is %d MiB (%v)", peak, err)
	}
	got := duckdb(t, "SELECT count(*), min(n), max(n), max(files) FROM (SELECT count(*) n, count(DISTINCT filename) files "+
		"FROM read_csv('%s/table/*/*', auto_detect=false, header=true, columns={id:'INT', text:'TEXT'}, filename=true, hive_partitioning=true) GROUP BY k)", filepath.Dir(spec))
	if got != "5000|10|10|1" {
		t.Errorf("partitions, their fewest and most rows, and their most files are %s", got)
	}
}
