package testenv

import (
	"io"
	"net"
	"net/http"
	"os/exec"
)

// EmulatorTool is the Lambda Runtime Interface Emulator, within the folder of tools.
const EmulatorTool = "node/bin/aws-lambda-rie"

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Emulator is the command that serves a function at address, one invocation at a time. It names
// both of the emulator's addresses, whose default is every interface.
func Emulator(tool, address, bootstrap string) (*exec.Cmd, error) {
	runtimeAPI, err := FreeAddress()
	return exec.Command(tool, "--runtime-interface-emulator-address", address, "--runtime-api-address", runtimeAPI, bootstrap), err
}

// Invoke calls the function behind an emulator. The function's own error is part of the answer.
func Invoke(endpoint string, payload io.Reader) ([]byte, error) {
	response, err := http.Post(endpoint+"/2015-03-31/functions/function/invocations", "application/json", payload)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
