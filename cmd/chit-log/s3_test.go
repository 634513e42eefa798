//go:build unix

package main

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/must"
)

// startMariaDB gives the DSN of an empty database.
func startMariaDB(t *testing.T) string {
	me, err := user.Current()
	must.Do(t, err)
	dir, err := os.MkdirTemp("", "db") // a short path, for the socket
	must.Do(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(dir, "data"), "--innodb-log-file-size=8M"}
	out, err := exec.Command("mariadb-install-db", append(common, "--skip-test-db", "--skip-name-resolve")...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	password, setup, addr := rand.Text(), filepath.Join(dir, "setup.sql"), must.Port(t).String()
	must.Do(t, os.WriteFile(setup, fmt.Appendf(nil, `CREATE DATABASE fleet;
CREATE DATABASE blank;
CREATE USER fleet@'127.0.0.1' IDENTIFIED BY '%s';
GRANT ALL ON blank.* TO fleet@'127.0.0.1';
GRANT ALL ON fleet.* TO fleet@'127.0.0.1';
`, password), 0o600))
	host, port, _ := net.SplitHostPort(addr)
	background(t, exec.Command("mariadbd", append(common,
		"--bind-address="+host, "--port="+port, "--socket="+filepath.Join(dir, "socket"), "--skip-name-resolve", "--init-file="+setup)...))
	dsn := fmt.Sprintf("fleet:%s@tcp(%s)/fleet", password, addr)
	db, err := sql.Open("mysql", dsn)
	must.Do(t, err)
	defer db.Close()
	must.Eventually(t, "MariaDB", db.Ping)
	return dsn
}

// startMinIO gives the settings of an empty bucket.
func startMinIO(t *testing.T) (s3Settings, *s3.Client) {
	dir, addr := t.TempDir(), must.Port(t).String()
	s := s3Settings{
		Version: 1, Endpoint: "http://" + addr, Region: "us-east-1", Bucket: "fleet", AccessKeyID: "fleet-test",
		SecretAccessKey: rand.Text(),
	}
	cmd := exec.Command("minio", "server", "--quiet", "--address", addr, filepath.Join(dir, "data"))
	cmd.Env = []string{
		"HOME=" + dir, "MINIO_ROOT_USER=" + s.AccessKeyID, "MINIO_ROOT_PASSWORD=" + s.SecretAccessKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	background(t, cmd)
	store := s3.NewFromConfig(s.sdk(), pathStyle, func(o *s3.Options) { o.RetryMaxAttempts = 1 })
	must.Eventually(t, "MinIO", func() error {
		_, err := store.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &s.Bucket})
		return err
	})
	return s, store
}

func TestTwoServersShareALogAndOneIsKilled(t *testing.T) {
	must.Have(t, "mariadb-install-db", "mariadbd", "minio")
	t.Parallel()
	settings, store := startMinIO(t)
	settings.MySQL = startMariaDB(t)
	gates := newGates(t, 200)
	l := newLog(t, gates...)
	text, err := json.Marshal(settings)
	must.Do(t, err)
	must.Do(t, os.WriteFile(l.dir.path(s3File), text, 0o600))
	second := testLog{folder(t.TempDir()), l.key}
	must.Do(t, os.CopyFS(string(second.dir), os.DirFS(string(l.dir))))

	victim, survivor := l.start(t), second.start(t)
	acks := loadUntil(t, l, gates, []process{victim, survivor}, func(acked func(more int)) {
		acked(300)                         // more than one server could have answered in its first round
		time.Sleep(400 * time.Millisecond) // until the next round is taken, and not yet published
		must.Do(t, victim.Process.Kill())
		acked(400)
	})
	l.holds(t, survivor.url, acks)
	must.Do(t, l.fsck(t, survivor.url))
	survivor.get(t, 404, "/tile/0/999")

	// The bucket itself is a standard log, with no server of ours in the way.
	policy := `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*",` +
		`` +
		`"Action":"s3:GetObject","Resource":"arn:aws:s3:::fleet/*"}]}`
	_, err = store.PutBucketPolicy(t.Context(), &s3.PutBucketPolicyInput{Bucket: &settings.Bucket, Policy: &policy})
	must.Do(t, err)
	must.Do(t, l.fsck(t, settings.Endpoint+"/fleet"))
	l.holds(t, settings.Endpoint+"/fleet", acks)

	// A server that is pointed at an empty database must not start the log again.
	server, _, _ := strings.Cut(settings.MySQL, ")/")
	settings.MySQL = server + ")/blank"
	text, err = json.Marshal(settings)
	must.Do(t, err)
	must.Do(t, os.WriteFile(second.dir.path(s3File), text, 0o600))
	must.Contain(t, run(t, 2, "", "serve", string(second.dir), "--listen", "0"), "the right database")

	back := l.start(t)
	back.mustAdd(t, 200, gates[0].entry(1e6, ""))
	l.holds(t, back.url, acks)
}

func FuzzS3Settings(f *testing.F) {
	const good = `{"version":1,"endpoint":"http://127.0.0.1:1","region":"r","bucket":"b",` +
		`"access_key_id":"a",` +
		`"secret_access_key":"hunter2","mysql":"u:hunter2@tcp(127.0.0.1:1)/d"}`
	if _, err := parseS3Settings([]byte(good)); err != nil {
		f.Fatal(err)
	}
	for _, edit := range [][2]string{
		{`:1,`, `:2,`}, {`"bucket"`, `"buckit"`}, {`"b"`, `""`}, {`/d`, ``}, {`"hunter2"`, `hunter2`}, {`"hunter2"`, `["hunter2"]`},
		{`http://`, `http://u:hunter2@`},
	} {
		bad := []byte(strings.Replace(good, edit[0], edit[1], 1))
		if _, err := parseS3Settings(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			f.Errorf("%s: %v", bad, err)
		}
		f.Add(bad)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		// With a blank here, the AWS library would choose a host by itself.
		if s, err := parseS3Settings(text); err == nil && (s.Endpoint == "" || s.SecretAccessKey == "") {
			t.Errorf("accepted %s", text)
		}
	})
}
