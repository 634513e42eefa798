package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-json-experiment/json"
	"github.com/go-sql-driver/mysql"
	driver "github.com/transparency-dev/tessera/storage/aws"

	"github.com/chit/chit/internal/split"
)

// s3Settings are the content of s3.json. They are all that the AWS library is
// told: it reads no environment, shared file or instance metadata.
type s3Settings struct {
	Version         int    `json:"version"`
	Endpoint        string `json:"endpoint"`
	Region          string `json:"region"`
	Bucket          string `json:"bucket"`
	Prefix          string `json:"prefix,omitzero"`
	AccessKeyID     string `json:"access_key_id"`
	SecretAccessKey string `json:"secret_access_key"`
	MySQL           string `json:"mysql"`
}

// parseS3Settings never quotes a value, since several are secret.
func parseS3Settings(text []byte) (s s3Settings, err error) {
	if err := json.Unmarshal(text, &s, json.RejectUnknownMembers(true)); err != nil {
		if bad, ok := errors.AsType[*json.SemanticError](err); ok && bad.JSONPointer != "" {
			return s, fmt.Errorf("the member %.40q is unknown, or of the wrong type", bad.JSONPointer.LastToken())
		}
		return s, errors.New("this is not one well-formed JSON object")
	}
	if s.Version != 1 {
		return s, errors.New(`"version" must be 1`)
	}
	for _, member := range [][2]string{
		{"endpoint", s.Endpoint}, {"region", s.Region}, {"bucket", s.Bucket},
		{"access_key_id", s.AccessKeyID}, {"secret_access_key", s.SecretAccessKey}, {"mysql", s.MySQL},
	} {
		if member[1] == "" {
			return s, fmt.Errorf("%q is missing", member[0])
		}
	}
	if u, err := url.Parse(s.Endpoint); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return s, errors.New(`"endpoint" is a URL such as https://s3.eu-west-1.amazonaws.com`)
	}
	if dsn, err := mysql.ParseDSN(s.MySQL); err != nil || dsn.DBName == "" {
		return s, errors.New(`"mysql" has the form USER:PASSWORD@tcp(HOST:PORT)/DATABASE`)
	}
	return s, nil
}

func (s s3Settings) sdk() aws.Config {
	return aws.Config{
		Region:       s.Region,
		BaseEndpoint: aws.String(s.Endpoint),
		Credentials:  credentials.NewStaticCredentialsProvider(s.AccessKeyID, s.SecretAccessKey, ""),
	}
}

func pathStyle(o *s3.Options) { o.UsePathStyle = true }

func s3Backend(ctx context.Context, path string) (backend, error) {
	text, err := split.ReadFile(path)
	if err != nil {
		return backend{}, err
	}
	s, err := parseS3Settings(text)
	if err != nil {
		return backend{}, fmt.Errorf("%s: %w", path, err)
	}
	d, err := driver.New(ctx, driver.Config{
		SDKConfig: new(s.sdk()), S3Options: pathStyle, Bucket: s.Bucket, BucketPrefix: s.Prefix,
		DSN: s.MySQL, MaxOpenConns: 16, MaxIdleConns: 4,
	})
	// The driver allows no shorter time between checkpoints.
	return backend{name: "S3 and MySQL", driver: d, batch: 100 * time.Millisecond, publish: time.Second, poll: 100 * time.Millisecond}, err
}
