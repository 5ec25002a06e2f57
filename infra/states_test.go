package infra_test

import (
	"encoding/json"
	"testing"

	"github.com/sluice-data/sluice/infra/blueprint"
	"github.com/sluice-data/sluice/internal/deployment"
)

type graph struct {
	StartAt string
	States  map[string]struct {
		Next          string
		Choices       []struct{ StringEquals, Next string }
		ItemProcessor *graph
	}
}

// path lists the states from the start to the end, when the choices see these statuses in turn.
func (g graph) path(statuses ...deployment.Status) (names []string) {
	for name := g.StartAt; name != ""; {
		state := g.States[name]
		names, name = append(names, name), state.Next
		for _, choice := range state.Choices {
			if choice.StringEquals == string(statuses[0]) {
				name, statuses = choice.Next, statuses[1:]
				break
			}
		}
	}
	return names
}

func checkStates(t *testing.T, definition string) {
	var machine graph
	must(t, json.Unmarshal([]byte(definition), &machine))
	if got := machine.path(deployment.Done); len(got) != blueprint.StatesPerLoad {
		t.Errorf("a load without tasks enters %q", got)
	}
	if got := machine.path(deployment.More, deployment.Done); len(got) != blueprint.StatesPerLoad+blueprint.StatesPerRound {
		t.Errorf("a load of one round enters %q", got)
	}
	if got := machine.States["EachTask"].ItemProcessor.path(); len(got) != blueprint.StatesPerTask {
		t.Errorf("a task enters %q", got)
	}
}
