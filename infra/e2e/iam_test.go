package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/internal/testenv"
)

// access is one question for iam-simulate.
type access struct {
	Principal, Action, Resource string
	Key, Value                  string // one context variable, or none
}

// accounts is the synthesized stacks of one pipeline, and where its buckets are.
type accounts struct {
	stacks         []*template
	source, output string
}

func functionRole(f deployment.Function) string {
	return "arn:aws:iam::" + ownAccount + ":role/" + names.Role(f, region)
}

func keyIn(account, name string) string {
	return "arn:aws:kms:" + region + ":" + account + ":key/" + name
}

// needs turns a recorded request into the permissions that AWS documents for it.
func (a accounts) needs(t *testing.T, c call) (needs []access) {
	principal := cmp.Or(c.role, functionRole(c.function))
	if a.source == ownAccount { // the same requests, as if no role had been assumed
		principal = functionRole(c.function)
	}
	add := func(action, resource, key, value string) {
		needs = append(needs, access{principal, action, resource, key, value})
	}
	form, _ := url.ParseQuery(string(c.body))
	_, operation, _ := strings.Cut(c.request.Header.Get("X-Amz-Target"), ".")
	var input struct {
		StateMachineArn, ExecutionArn, DatabaseName, TableName, Name string
		TableInput, DatabaseInput                                    struct{ Name string }
	}
	_ = json.Unmarshal(c.body, &input) // only JSON services send it

	switch service := signer.FindStringSubmatch(c.request.Header.Get("Authorization"))[2]; service {
	case "s3":
		a.s3Needs(t, c, add)
	case "sts":
		if a.source != ownAccount {
			add("sts:"+form.Get("Action"), form.Get("RoleArn"), "sts:ExternalId", form.Get("ExternalId"))
		}
	case "sns":
		add("sns:"+form.Get("Action"), form.Get("TopicArn"), "", "")
		for id := range a.stacks[0].all(t, "AWS::KMS::Key") {
			add("kms:GenerateDataKey", keyIn(ownAccount, id), "kms:ViaService", "sns."+region+".amazonaws.com")
			add("kms:Decrypt", keyIn(ownAccount, id), "kms:ViaService", "sns."+region+".amazonaws.com")
		}
	case "states":
		add("states:"+operation, cmp.Or(input.StateMachineArn, input.ExecutionArn), "", "")
	case "glue":
		prefix, database := "arn:aws:glue:"+region+":"+a.output+":", cmp.Or(input.DatabaseName, input.DatabaseInput.Name, input.Name)
		add("glue:"+operation, prefix+"catalog", "", "")
		add("glue:"+operation, prefix+"database/"+database, "", "")
		if input.DatabaseName != "" {
			add("glue:"+operation, prefix+"table/"+database+"/"+cmp.Or(input.TableName, input.TableInput.Name, input.Name), "", "")
		}
	default:
		t.Fatalf("%s called %s, which this test does not know", c.function, service)
	}
	return needs
}

func (a accounts) s3Needs(t *testing.T, c call, add func(action, resource, key, value string)) {
	r, query := c.request, c.request.URL.Query()
	name, key, _ := strings.Cut(r.URL.Path[1:], "/")
	bucket := "arn:aws:s3:::" + name
	object := func(action string, keyActions ...string) {
		add(action, bucket+"/"+key, "", "")
		if kmsKey := map[string]string{"landing": keyIn(a.source, landingKey), "lake": keyIn(a.output, lakeKey)}[name]; kmsKey != "" {
			for _, action := range keyActions {
				add(action, kmsKey, "kms:ViaService", "s3."+region+".amazonaws.com")
			}
		}
	}
	switch {
	case key == "" && query.Has("uploads"):
		add("s3:ListBucketMultipartUploads", bucket, "", "")
	case key == "" && query.Has("list-type"):
		add("s3:ListBucket", bucket, "s3:prefix", query.Get("prefix"))
	case key == "" || query.Has("versionId") || r.Header.Get("X-Amz-Copy-Source") != "" || r.Method == http.MethodGet && query.Has("uploadId"):
		t.Fatalf("%s sent %s %s, which this test does not know", c.function, r.Method, r.URL)
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		object("s3:GetObject", "kms:Decrypt")
		if c.status == http.StatusNotFound { // or else S3 would answer 403
			add("s3:ListBucket", bucket, "s3:prefix", key)
		}
	case r.Method == http.MethodDelete && query.Has("uploadId"):
		object("s3:AbortMultipartUpload")
	case r.Method == http.MethodDelete:
		object("s3:DeleteObject")
	default:
		object("s3:PutObject", "kms:GenerateDataKey", "kms:Decrypt")
		if r.Header.Get("If-Match") != "" {
			object("s3:GetObject")
		}
	}
}

// policies are a pipeline's synthesized policies.
type policies struct {
	identity map[string][]namedPolicy   // by role ARN
	resource map[string]json.RawMessage // by the ARN of a bucket, role, topic or key
	owner    map[string]string          // accounts by bucket ARN
}

type namedPolicy struct {
	Name   string          `json:"name"`
	Policy json.RawMessage `json:"policy"`
}

func (a accounts) policies(t *testing.T) policies {
	p := policies{map[string][]namedPolicy{}, map[string]json.RawMessage{}, map[string]string{}}
	keyPolicy := func(statement string) json.RawMessage {
		return json.RawMessage(`{"Version":"2012-10-17","Statement":[` + statement + `]}`)
	}
	for _, stack := range a.stacks {
		for id, role := range stack.all(t, "AWS::IAM::Role") {
			arn := "arn:aws:iam::" + stack.account + ":role" + cmp.Or(role.Path, "/") + cmp.Or(role.RoleName, id)
			p.resource[arn] = role.AssumeRolePolicyDocument
			for name, policy := range stack.all(t, "AWS::IAM::Policy") {
				if slices.Contains(policy.Roles, id) {
					p.identity[arn] = append(p.identity[arn], namedPolicy{name, policy.PolicyDocument})
				}
			}
		}
		for _, policy := range stack.all(t, "AWS::S3::BucketPolicy") {
			p.resource["arn:aws:s3:::"+policy.Bucket], p.owner["arn:aws:s3:::"+policy.Bucket] = policy.PolicyDocument, stack.account
		}
		for _, policy := range stack.all(t, "AWS::SNS::TopicPolicy") {
			p.resource[policy.Topics[0]] = policy.PolicyDocument
		}
		for id, key := range stack.all(t, "AWS::KMS::Key") {
			p.resource[keyIn(stack.account, id)] = key.KeyPolicy
		}
		// The buckets' keys allow nothing but what the stacks tell their owners to add.
		if stack.account == a.source {
			p.resource[keyIn(a.source, landingKey)] = keyPolicy(stack.output(t, "SourceKeyPolicy"))
		}
		if stack.account == a.output {
			p.resource[keyIn(a.output, lakeKey)] = keyPolicy(stack.output(t, "OutputKeyPolicy"))
		}
	}
	return p
}

// simulate returns iam-simulate's verdict on each question.
func (p policies) simulate(t *testing.T, questions []access) (verdicts []string) {
	var simulations []map[string]any
	for _, q := range questions {
		holder, account := q.Resource, strings.Split(q.Resource, ":")[4]
		if account == "" {
			holder, _, _ = strings.Cut(q.Resource, "/")
			account = p.owner[holder]
		}
		context := map[string]string{"aws:PrincipalArn": q.Principal, "aws:SecureTransport": "true"}
		if q.Key != "" {
			context[q.Key] = q.Value
		}
		simulation := map[string]any{
			"request": map[string]any{
				"principal": q.Principal, "action": q.Action, "contextVariables": context,
				"resource": map[string]string{"resource": q.Resource, "accountId": account},
			},
			"identityPolicies": append([]namedPolicy{}, p.identity[q.Principal]...),
		}
		if policy, ok := p.resource[holder]; ok {
			simulation["resourcePolicy"] = policy
		}
		simulations = append(simulations, simulation)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "node/bin/node"), "testdata/simulate.mjs", testenv.Tool(t, "npm/node_modules"))
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(asJSON(simulations)), &stderr
	out, err := cmd.Output()
	if err != nil || json.Unmarshal(out, &verdicts) != nil || len(verdicts) != len(questions) {
		t.Fatalf("iam-simulate: %v\n%s%s", err, out, &stderr)
	}
	return verdicts
}

func (a accounts) checkAllowed(t *testing.T, calls []call) {
	distinct, actions := map[access]bool{}, map[deployment.Function]map[string]bool{}
	for _, f := range deployment.Functions {
		actions[f] = map[string]bool{}
	}
	for _, c := range calls {
		for _, need := range a.needs(t, c) {
			distinct[need], actions[c.function][need.Action] = true, true
		}
	}
	questions := slices.Collect(maps.Keys(distinct))
	for i, verdict := range a.policies(t).simulate(t, questions) {
		if verdict != "Allowed" {
			t.Errorf("%s: %+v", verdict, questions[i])
		}
	}
	t.Logf("%d requests needed %d distinct permissions", len(calls), len(questions))
	for _, f := range deployment.Functions {
		t.Log(f, slices.Sorted(maps.Keys(actions[f])))
		if len(actions[f]) == 0 {
			t.Errorf("no request of %s was recorded", f)
		}
	}
}

func checkDenied(t *testing.T, p policies, cases map[string]access) {
	reasons := slices.Sorted(maps.Keys(cases))
	var questions []access
	for _, reason := range reasons {
		questions = append(questions, cases[reason])
	}
	for i, verdict := range p.simulate(t, questions) {
		if !strings.HasSuffix(verdict, "Denied") {
			t.Errorf("%s: %s", reasons[i], verdict)
		}
	}
}

func checkThreeAccounts(t *testing.T, c *cloud) {
	a := accounts{c.stacks, sourceAccount, outputAccount}
	a.checkAllowed(t, c.front.calls)

	// These two may do anything as far as their own accounts go, so only the trust policy stops them.
	p := a.policies(t)
	neighbour, stranger := "arn:aws:iam::"+ownAccount+":role/other", "arn:aws:iam::333333333333:role/"+names.Role(deployment.Work, region)
	anything := []namedPolicy{{"anything", json.RawMessage(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}`)}}
	p.identity[neighbour], p.identity[stranger] = anything, anything

	work := functionRole(deployment.Work)
	checkDenied(t, p, map[string]access{
		"a wrong external ID":          {work, "sts:AssumeRole", readerRole, "sts:ExternalId", "for-writing"},
		"no external ID":               {work, "sts:AssumeRole", writerRole, "", ""},
		"a role of another account":    {stranger, "sts:AssumeRole", readerRole, "sts:ExternalId", "for-reading"},
		"another role of this account": {neighbour, "sts:AssumeRole", writerRole, "sts:ExternalId", "for-writing"},
		"a write to the source":        {readerRole, "s3:PutObject", "arn:aws:s3:::landing/sensors/a.csv", "", ""},
		"a delete in the source":       {readerRole, "s3:DeleteObject", "arn:aws:s3:::landing/sensors/a.csv", "", ""},
		"a read outside the prefix":    {readerRole, "s3:GetObject", "arn:aws:s3:::landing/sensors-private/a.csv", "", ""},
		"a list outside the prefix":    {readerRole, "s3:ListBucket", "arn:aws:s3:::landing", "s3:prefix", ""},
		"a read without the role":      {work, "s3:GetObject", "arn:aws:s3:::landing/sensors/a.csv", "", ""},
		"a write to another table":     {writerRole, "s3:PutObject", "arn:aws:s3:::lake/other/a.parquet", "", ""},
		"a change of another table":    {writerRole, "glue:UpdateTable", "arn:aws:glue:" + region + ":" + outputAccount + ":table/lake/other", "", ""},
		"the key outside S3":           {readerRole, "kms:Decrypt", keyIn(sourceAccount, landingKey), "", ""},
	})
}

// checkOneAccount puts the same requests to the policies of the pipeline without its roles.
func checkOneAccount(t *testing.T, c *cloud) {
	assembly := c.synth(t, pipelineFile(oneAccount, firstQuery))
	a := accounts{[]*template{readTemplate(t, assembly, names.Stack, ownAccount, c.outputs[names.Stack])}, ownAccount, ownAccount}
	a.checkAllowed(t, c.front.calls)

	work, dispatch := functionRole(deployment.Work), functionRole(deployment.Dispatch)
	checkDenied(t, a.policies(t), map[string]access{
		"a write to the source":          {dispatch, "s3:PutObject", "arn:aws:s3:::landing/sensors/a.csv", "", ""},
		"a read outside the prefix":      {work, "s3:GetObject", "arn:aws:s3:::landing/other/a.csv", "", ""},
		"a worker's write to the ledger": {work, "s3:PutObject", "arn:aws:s3:::lake/_sluice/sensors/entries/a.json", "", ""},
		"a worker's delete in the table": {work, "s3:DeleteObject", "arn:aws:s3:::lake/sensors/a.parquet", "", ""},
	})
}
