package main

import "os"

// peakMemory is not known on Windows once a process has ended.
func peakMemory(*os.ProcessState) int64 { return 0 }

func settleDisk() {}
