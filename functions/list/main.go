// The list function lists the source in batches, for reprocessing and the sweep.
package main

import "github.com/sluice-data/sluice/functions/handler"

func main() { handler.Serve((*handler.Handlers).List) }
