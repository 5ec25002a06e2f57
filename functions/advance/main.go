// The advance function plans, verifies and commits the load of a large file.
package main

import "github.com/sluice-data/sluice/functions/handler"

func main() { handler.Serve((*handler.Handlers).Advance) }
