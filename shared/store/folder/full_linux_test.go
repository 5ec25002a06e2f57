package folder

import (
	"os"
	"strings"
	"testing"
)

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	s := New(dir + "/staging")
	u, err := s.create(t.Context(), dir[1:]+"/table/x")
	if err != nil {
		t.Fatal(err)
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	u.buffer.Reset(full)
	if _, err := u.Write([]byte("buffered")); err != nil {
		t.Fatal(err)
	}
	if _, err := u.Stage(); err == nil || !strings.Contains(err.Error(), "table/x: the disk is full") {
		t.Fatalf("got %v", err)
	}
	if left, err := os.ReadDir(dir + "/staging"); err != nil || len(left) > 0 {
		t.Fatalf("left in staging: %v, %v", left, err)
	}
}
