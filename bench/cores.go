package main

import (
	"context"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"strconv"
)

// cores are masks for taskset. The empty mask restricts nothing.
type cores struct{ all, worker string }

// reserveCore moves this process, and so the servers that it starts, off the last core.
func reserveCore(ctx context.Context) (cores, error) {
	allowed, err := process(os.Getpid()).status("Cpus_allowed")
	all, ok := new(big.Int).SetString(allowed, 16)
	if err != nil || !ok {
		return cores{}, fmt.Errorf("the worker is measured on Linux only: %w", err)
	}
	worker := new(big.Int).Lsh(big.NewInt(1), uint(all.BitLen()-1))
	if others := new(big.Int).Xor(all, worker); others.Sign() > 0 {
		_, err = exec.CommandContext(ctx, "taskset", "--all-tasks", "--pid", others.Text(16), strconv.Itoa(os.Getpid())).Output()
	}
	return cores{all.Text(16), worker.Text(16)}, explain(err)
}

// pin makes a command run on the cores of a mask.
func pin(cmd *exec.Cmd, mask string) *exec.Cmd {
	if mask != "" {
		cmd.Args = append([]string{"taskset", mask}, cmd.Args...)
		cmd.Path, cmd.Err = exec.LookPath("taskset")
	}
	return cmd
}
