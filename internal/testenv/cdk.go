package testenv

import (
	"os"
	"testing"
)

// CDKEnv lists, as NAME=value, the variables that make the CDK use the pinned Node.js and send no
// telemetry.
func CDKEnv(t testing.TB) []string {
	t.Helper()
	return []string{
		"PATH=" + Tool(t, "node/bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"CDK_DISABLE_CLI_TELEMETRY=true",
		"CDK_DISABLE_VERSION_CHECK=1",
	}
}
