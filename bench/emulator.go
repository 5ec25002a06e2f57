package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
)

// function is a real handler under the Lambda Runtime Interface Emulator, on the reserved core.
type function struct {
	name     deployment.Function
	endpoint string
	emulator *exec.Cmd
	handler  process
	startup  time.Duration
	log      string
	unwatch  func() bool
}

func (b *bench) functionsDir() string { return filepath.Join(b.scratch, "functions") }

// startFunction returns once the handler is ready. It is killed when ctx ends.
func (b *bench) startFunction(ctx context.Context, name deployment.Function, env []string) (*function, error) {
	address, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	bootstrap := filepath.Join(b.functionsDir(), string(name))
	f := &function{name: name, endpoint: "http://" + address, log: bootstrap + ".log"}
	if f.emulator, err = testenv.Emulator(filepath.Join(b.tools, testenv.EmulatorTool), address, bootstrap); err != nil {
		return nil, err
	}
	log, err := os.Create(f.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	f.emulator.Env, f.emulator.Stdout, f.emulator.Stderr = append(env, "GOMAXPROCS=1"), log, log
	if err := pin(f.emulator, b.cores.worker).Start(); err != nil {
		return nil, err
	}
	err = f.awaitHandler(address)
	f.unwatch = context.AfterFunc(ctx, f.kill)
	if err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

// awaitHandler times the start-up. The emulator starts the handler at the first invocation, so
// that one is a payload that is refused without a request.
func (f *function) awaitHandler(address string) (err error) {
	if err := awaitPort(address); err != nil {
		return err
	}
	start := time.Now()
	if _, err := testenv.Invoke(f.endpoint, strings.NewReader("0")); err != nil {
		return err
	}
	f.startup = time.Since(start)
	f.handler, err = process(f.emulator.Process.Pid).child()
	return err
}

func (f *function) kill() {
	_ = f.emulator.Process.Kill()
	if f.handler == 0 {
		return
	}
	if handler, err := os.FindProcess(int(f.handler)); err == nil {
		_ = handler.Kill()
	}
}

func (f *function) stop() {
	if f.unwatch() {
		f.kill()
	}
	_ = f.emulator.Wait()
}

func invoke[In, Out any](f *function, in In) (out Out, err error) {
	payload, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	answer, err := testenv.Invoke(f.endpoint, bytes.NewReader(payload))
	var failure struct{ ErrorMessage string }
	if err == nil && (json.Unmarshal(answer, &failure) != nil || failure.ErrorMessage != "") {
		err = errors.New(string(answer))
	}
	if err != nil {
		log, _ := os.ReadFile(f.log)
		return out, fmt.Errorf("%s: %w; its log ends:\n%s", f.name, err, log[max(0, len(log)-1500):])
	}
	return out, json.Unmarshal(answer, &out)
}
