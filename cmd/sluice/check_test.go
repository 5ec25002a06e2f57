package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sluice-data/sluice/internal/testenv"
	s3store "github.com/sluice-data/sluice/shared/store/s3"
)

// callSluice runs the command, which must exit with the given status.
func callSluice(t *testing.T, env []string, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, messages strings.Builder
	cmd := exec.Command("sluice", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &out, &messages
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("sluice %s: %v, want status %d\n%s%s", strings.Join(args, " "), err, status, &out, &messages)
	}
	return out.String(), messages.String()
}

func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from:\n%s", want, got)
		}
	}
}

func configFor(server testenv.Server) aws.Config {
	return aws.Config{
		BaseEndpoint: &server.Endpoint, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(testenv.AccessKey, testenv.SecretKey, ""),
	}
}

const (
	readerRole = "arn:aws:iam::111111111111:role/reader"
	writerRole = "arn:aws:iam::222222222222:role/writer"
	sourceKey  = "arn:aws:kms:us-east-1:444444444444:key/source-key"
	outputKey  = "arn:aws:kms:us-east-1:222222222222:key/output-key"

	acrossAccounts = `
source: {url: s3://landing/in/, role_arn: "` + readerRole + `", external_id: shared-word}
columns: {n: int, k: string}
output: {url: s3://lake/t/, partition_by: [k], role_arn: "` + writerRole + `", kms_key_arn: "` + outputKey + `"}
catalog: {database: lake, table: t}`
)

// on selects S3's requests by method, by the start of their path, and by query parameters.
func on(method, path string, parameters ...string) testenv.Match {
	return func(r *http.Request) bool {
		return testenv.Method(method, parameters...)(r) && strings.HasPrefix(r.URL.Path, path)
	}
}

func glueCall(name string) testenv.Match {
	return func(r *http.Request) bool { return r.Header.Get("X-Amz-Target") == "AWSGlue."+name }
}

func answer(status int, body string) testenv.Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func distrust(role string) testenv.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("role%2F"+role)) {
			answer(403, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>injected</Message></Error></ErrorResponse>")(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

func ignoreConditions(w http.ResponseWriter, r *http.Request, next http.Handler) {
	r.Header.Del("If-Match")
	next.ServeHTTP(w, r)
}

var failedLine = regexp.MustCompile(`(?m)^FAIL +(\w+) +(.*)$`)

func TestCheckSaysWhatToGrant(t *testing.T) {
	server := startMoto(t, nil, "landing", "lake")
	client := s3.NewFromConfig(configFor(server), func(o *s3.Options) { o.UsePathStyle = true })
	_, err := client.PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: new("landing"), Key: new("in/a.csv"), Body: strings.NewReader("n,k\n1,x\n"),
		ServerSideEncryption: types.ServerSideEncryptionAwsKms, SSEKMSKeyId: new(sourceKey),
	})
	check(t, err)
	proxy, pipeline := testenv.NewProxy(t, server), writeSpec(t, acrossAccounts)
	contents := func() (keys []string) {
		objects, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new("lake")})
		check(t, err)
		uploads, err := client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: new("lake")})
		check(t, err)
		for _, object := range objects.Contents {
			keys = append(keys, *object.Key+" "+*object.ETag)
		}
		for _, upload := range uploads.Uploads {
			keys = append(keys, "upload "+*upload.Key)
		}
		return keys
	}

	deny, denyGlue := testenv.Refuse(403, "AccessDenied"), answer(400, `{"__type":"AccessDeniedException","Message":"injected"}`)
	const table, state = "/lake/t/", "/lake/_sluice/t/"
	for _, c := range []struct {
		name   string
		match  testenv.Match
		fault  testenv.Fault
		failed []string
		says   []string
	}{
		{"nothing", on("NONE", ""), nil, nil, []string{"ok    source   decrypt it with " + sourceKey, "set source.kms_key_arn", "skip  catalog  create the table"}},
		{"trust", on("POST", "/"), distrust("reader"), []string{"source assume " + readerRole}, []string{
			"Grant arn:aws:sts::123456789012:user/moto:", `"Action":["sts:AssumeRole"],"Resource":["` + readerRole + `"]`,
			"account 111111111111, adds to its trust policy", `"sts:ExternalId":["shared-word"]`, "ok    state    complete an upload"}},
		{"listing", on("GET", "/landing", "list-type"), deny, []string{"source list s3://landing/in/"}, []string{"Grant " + readerRole,
			`"Action":["s3:ListBucket"],"Resource":["arn:aws:s3:::landing"],"Condition":{"StringLike":{"s3:prefix":["in/*"]}}`}},
		{"reading", on("HEAD", "/landing/in/"), deny, []string{"source read s3://landing/in/a.csv"}, []string{
			`"Principal":{"AWS":"111111111111"},"Action":["s3:GetObject"],"Resource":["arn:aws:s3:::landing/in/*"]`}},
		{"a key in another account", on("GET", "/landing/in/"), deny, []string{"source decrypt it with " + sourceKey}, []string{
			"Grant " + readerRole, `"Action":["kms:Decrypt"],"Resource":["` + sourceKey + `"]`, "The key's owner, account 444444444444, adds",
			`"Principal":{"AWS":"111111111111"},"Action":["kms:Decrypt"],"Resource":["*"],"Condition":{"ArnLike":{"aws:PrincipalArn":["` + readerRole}},
		{"the output's key", on("POST", table, "uploads"),
			answer(403, "<Error><Code>AccessDenied</Code><Message>not authorized to perform: kms:GenerateDataKey</Message></Error>"),
			[]string{"table start an upload"}, []string{`["kms:Decrypt","kms:GenerateDataKey"],"Resource":["` + outputKey}},
		{"parts", on("PUT", table), deny, []string{"table start an upload"}, []string{"Grant " + writerRole, `["s3:PutObject"],"Resource":["arn:aws:s3:::lake/t/*"]`}},
		{"completing", on("POST", "/lake/", "uploadId"), deny, []string{"table ask to complete an upload", "state complete an upload"}, []string{"s3:PutObject"}},
		{"aborting", on("DELETE", "/lake/", "uploadId"), deny, []string{"table abort an upload", "state abort an upload"}, []string{"s3:AbortMultipartUpload"}},
		{"deleting", on("DELETE", state), deny, []string{"state delete"}, []string{`["s3:DeleteObject"],"Resource":["arn:aws:s3:::lake/_sluice/t/*"]`}},
		{"listing uploads", on("GET", "/lake", "uploads"), deny, []string{"table list unfinished uploads", "state list unfinished uploads"},
			[]string{`["s3:ListBucketMultipartUploads"],"Resource":["arn:aws:s3:::lake"]`}},
		{"conditions ignored", on("PUT", state), ignoreConditions, []string{"state write conditionally"}, []string{"ignores If-Match"}},
		{"the Glue table", glueCall("GetTable"), denyGlue, []string{"catalog look up the Glue table lake.t"}, []string{
			`["glue:GetTable"],"Resource":["arn:aws:glue:us-east-1:222222222222:catalog","arn:aws:glue:us-east-1:222222222222:database/lake","arn:aws:glue:us-east-1:222222222222:table/lake/t"]`}},
		{"partitions", glueCall("BatchCreatePartition"), denyGlue, []string{"catalog register partitions"}, []string{"glue:BatchCreatePartition"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			proxy.Reset()
			proxy.Inject(c.match, testenv.Always, c.fault)
			output, _ := callSluice(t, proxy.Env(), min(len(c.failed), 1), "check", pipeline)
			var failed []string
			for _, line := range failedLine.FindAllStringSubmatch(output, -1) {
				failed = append(failed, line[1]+" "+line[2])
			}
			if !slices.Equal(failed, c.failed) {
				t.Errorf("%q failed, want %q:\n%s", failed, c.failed, output)
			}
			wantAll(t, output, c.says...)
			if left := contents(); left != nil {
				t.Errorf("left behind: %q", left)
			}
			for _, r := range proxy.Requests(on("PUT", table)) {
				if !r.URL.Query().Has("uploadId") {
					t.Errorf("readers could see %s", r.URL)
				}
			}
		})
	}

	t.Run("a loaded table", func(t *testing.T) {
		load(t, server.Env(), pipeline)
		before := contents()
		callSluice(t, server.Env(), 0, "check", pipeline)
		if after := contents(); !slices.Equal(after, before) {
			t.Errorf("the bucket went from %q to %q", before, after)
		}
		server.Setenv(t)
		config, err := s3store.LoadConfig(t.Context(), s3store.Options{RoleARN: writerRole})
		check(t, err)
		got, err := glue.NewFromConfig(config).GetPartitions(t.Context(), &glue.GetPartitionsInput{DatabaseName: new("lake"), TableName: new("t")})
		if check(t, err); len(got.Partitions) != 1 {
			t.Errorf("%d partitions, want the load's one", len(got.Partitions))
		}
		output, _ := callSluice(t, server.Env(), 1, "check", pipeline, "--to", "s3://lake/other/")
		wantAll(t, output, "it exists with the location s3://lake/t/")
	})
}

func TestCheckOnAServerWithoutSTS(t *testing.T) {
	server := testenv.S3(t)
	proxy, bucket := testenv.NewProxy(t, server.Server), server.Bucket(t)
	args := []string{"check", "--from", "s3://" + bucket + "/in/", "--to", "s3://" + bucket + "/t$/"}
	output, _ := callSluice(t, proxy.Env(), 0, args...)
	wantAll(t, output, "skip  source   read a file: there is none yet", "ok    state    write conditionally")
	if left := filesBelow(filepath.Join(server.Dir, bucket)); left != nil {
		t.Errorf("left behind: %q", left)
	}

	// Only the abort of a real upload is denied, so that one stays.
	proxy.Inject(func(r *http.Request) bool {
		return on("DELETE", "/"+bucket+"/t$/", "uploadId")(r) && !strings.Contains(r.URL.Query().Get("uploadId"), "check")
	}, testenv.Always, testenv.Refuse(403, "AccessDenied"))
	output, _ = callSluice(t, proxy.Env(), 1, args...)
	wantAll(t, output, "Grant the caller:", "arn:aws:s3:::"+bucket+"/t${$}/*", "is left behind")

	output, _ = callSluice(t, proxy.Env(), 1, "check", "--from", "s3://missing/in/", "--to", t.TempDir())
	wantAll(t, output, "the bucket does not exist")
}
