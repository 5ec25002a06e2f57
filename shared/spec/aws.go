package spec

import (
	"cmp"
	"regexp"
	"strings"
)

// shape is the form that AWS requires of a name. These names go into policies and SQL, so the
// patterns also keep out wildcards and quotes.
type shape struct {
	pattern *regexp.Regexp
	like    string
}

var (
	roleShape     = shape{regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+$`), "a role's ARN, such as arn:aws:iam::111111111111:role/reader"}
	keyShape      = shape{regexp.MustCompile(`^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key/[\w-]+$`), "a key's ARN (not an alias), such as arn:aws:kms:eu-west-1:111111111111:key/1234abcd"}
	externalShape = shape{regexp.MustCompile(`^[\w+=,.@:/-]{2,}$`), "two or more letters, digits or any of _+=,.@:/-"}
	regionShape   = shape{regexp.MustCompile(`^[a-z][a-z0-9-]*$`), "a region, such as eu-west-1"}
	accountShape  = shape{regexp.MustCompile(`^\d{12}$`), "an account's 12 digits"}
	emailShape    = shape{regexp.MustCompile(`^[^@\s,;]+@[^@\s,;]+$`), "one email address"}
	catalogShape  = shape{regexp.MustCompile(`^[a-z0-9_-]{1,255}$`), "up to 255 letters, digits, underscores and hyphens"}
)

// fits never repeats the value, which may be a secret.
func (o *origin) fits(key, given string, want shape) error {
	if given == "" || want.pattern.MatchString(given) {
		return nil
	}
	return o.errorf(key, "must be %s", want.like)
}

// Account is the account of the role, or "" without one.
func (a Access) Account() string {
	if parts := strings.Split(a.RoleARN, ":"); len(parts) > 4 {
		return parts[4]
	}
	return ""
}

func (o *origin) checkAccess(section string, a Access) error {
	if a.ExternalID != "" && a.RoleARN == "" {
		return o.errorf(section+".external_id", "needs %s.role_arn", section)
	}
	return cmp.Or(
		o.fits(section+".role_arn", a.RoleARN, roleShape),
		o.fits(section+".external_id", a.ExternalID, externalShape),
		o.fits(section+".region", a.Region, regionShape),
		o.fits(section+".kms_key_arn", a.KMSKeyARN, keyShape))
}

func (p *Pipeline) checkCatalog() error {
	o, c := &p.origin, p.Catalog
	if c == nil {
		return nil
	}
	if c.Database == "" {
		return o.errorf("catalog.database", "is missing; name the Glue database")
	}
	// Glue folds names to lower case.
	c.Database = strings.ToLower(c.Database)
	c.Table = strings.ToLower(cmp.Or(c.Table, strings.ReplaceAll(p.Name, "-", "_")))
	return cmp.Or(o.fits("catalog.database", c.Database, catalogShape), o.fits("catalog.table", c.Table, catalogShape))
}

func (p *Pipeline) checkDeploy() error {
	o, d := &p.origin, &p.Deploy
	for _, bucket := range d.CreateBuckets {
		if err := o.oneOf("deploy.create_buckets", bucket, SourceBucket, OutputBucket); err != nil {
			return err
		}
	}
	if d.MaxConcurrency < 1 || d.MaxConcurrency > 10000 {
		return o.errorf("deploy.max_concurrency", "must be from 1 to 10000")
	}
	if d.Memory < 128 || d.Memory > 10240 {
		return o.errorf("deploy.memory", "must be from 128 to 10240 MB")
	}
	return cmp.Or(
		o.fits("deploy.account", d.Account, accountShape),
		o.fits("deploy.region", d.Region, regionShape),
		o.fits("deploy.alarm_email", d.AlarmEmail, emailShape))
}
