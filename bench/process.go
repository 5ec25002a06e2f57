package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// process is a running process, as Linux shows it under /proc.
type process int

func (p process) read(name string) (string, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return string(text), err
}

// status gives a field of the process's status, without its unit or separators.
func (p process) status(field string) (string, error) {
	text, err := p.read("status")
	_, value, _ := strings.Cut(text, "\n"+field+":")
	value, _, _ = strings.Cut(value, "\n")
	return strings.NewReplacer(",", "", "kB", "", " ", "", "\t", "").Replace(value), err
}

func (p process) child() (process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if parent, _ := process(pid).status("PPid"); parent == strconv.Itoa(int(p)) {
				return process(pid), nil
			}
		}
	}
	return 0, fmt.Errorf("process %d has no child", p)
}

func (p process) peakMiB() (float64, error) {
	text, err := p.status("VmHWM")
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseFloat(text, 64)
	return kibibytes / 1024, err
}

func (p process) cpuSeconds() (float64, error) {
	const ticksPerSecond, userField = 100, 11 // counted from after the name
	text, err := p.read("stat")
	if err != nil {
		return 0, err
	}
	var user, system float64
	fields := strings.Fields(text[strings.LastIndex(text, ")")+1:])
	_, err = fmt.Sscan(strings.Join(fields[userField:], " "), &user, &system)
	return (user + system) / ticksPerSecond, err
}
