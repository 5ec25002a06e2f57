package infra

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/internal/deployment"
)

const module = "github.com/sluice-data/sluice"

// bundle fills dir with a folder per function, holding its executable and the pipeline file. The
// executables come from the folder binaries, or are built if that is empty.
func bundle(dir, binaries string, pipeline []byte) error {
	if binaries == "" {
		binaries = filepath.Join(dir, "bin")
		if err := build(binaries); err != nil {
			return err
		}
	}
	for _, f := range deployment.Functions {
		executable, err := os.ReadFile(filepath.Join(binaries, string(f)))
		if err != nil {
			return fmt.Errorf("read the %s function: %w", f, err)
		}
		folder := filepath.Join(dir, string(f))
		if err := os.Mkdir(folder, 0o755); err != nil {
			return err
		}
		// Lambda runs as another user, so the modes must not depend on the umask.
		err = errors.Join(writeFile(filepath.Join(folder, "bootstrap"), executable, 0o755),
			writeFile(filepath.Join(folder, deployment.PipelineFile), pipeline, 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.WriteFile(path, data, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// build cross-compiles the functions inside Sluice's own module, which may be in the module
// cache: an app that imports the construct lacks the checksums of what only the functions need.
func build(into string) error {
	source, err := goTool("", nil, "list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return err
	}
	_, err = goTool(source, []string{"GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "GOWORK=off"},
		slices.Insert(blueprint.BuildArgs(into), 1, "-trimpath")...)
	return err
}

func goTool(dir string, env []string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("build the functions: go %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
