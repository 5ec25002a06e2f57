// The dispatch function takes upload events. It loads a small file, and hands on a large one.
package main

import "github.com/sluice-data/sluice/functions/handler"

func main() { handler.Serve((*handler.Handlers).Dispatch) }
