package folder

import (
	"os"
	"syscall"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

func startWriteback(*os.File, int64, int64) {}

func syncTogether(string, []*os.File, folderSet) (done bool, err error) { return false, nil }
