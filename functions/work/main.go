// The work function reads one range of a large file, or merges pieces of its output.
package main

import "github.com/sluice-data/sluice/functions/handler"

func main() { handler.Serve((*handler.Handlers).Work) }
