package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// savedResult is a line of a -json file.
type savedResult struct {
	settings
	result
}

func appendResult(path string, s settings, r result) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(savedResult{s, r}), file.Close())
}

// readReports groups the results of -json files by their settings. A case that was measured again
// replaces its earlier result.
func readReports(paths []string) (reports []report, err error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			var saved savedResult
			if json.Unmarshal([]byte(line), &saved) != nil || len(saved.Tools) == 0 {
				return nil, fmt.Errorf("%s has a line that -json did not write: %.60s", path, line)
			}
			at := slices.IndexFunc(reports, func(r report) bool { return r.settings == saved.settings })
			if at < 0 {
				at, reports = len(reports), append(reports, report{settings: saved.settings})
			}
			reports[at].put(saved.result)
		}
	}
	if len(reports) == 0 {
		return nil, errors.New("name one or more files of results, as -json writes them")
	}
	return reports, nil
}

func (r *report) put(next result) {
	if at := slices.IndexFunc(r.Results, func(old result) bool { return old.Case == next.Case }); at >= 0 {
		r.Results[at] = next
	} else {
		r.Results = append(r.Results, next)
	}
}

// standard keeps the standard jobs that Sluice got right.
func (r report) standard() report {
	r.Results = slices.DeleteFunc(slices.Clone(r.Results), func(r result) bool { return r.Group != "standard" || r.Tools[0].Error != "" })
	return r
}
