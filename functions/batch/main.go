// The batch function loads one batch of listed files.
package main

import "github.com/sluice-data/sluice/functions/handler"

func main() { handler.Serve((*handler.Handlers).Batch) }
