package table

import (
	"fmt"
	"net/url"
	"strings"
)

// NullPartition stands in a path for a null or empty value, as in Hive.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"

// maxFolderName is the longest name that common file systems take.
const maxFolderName = 255

// folderName spells one level of a partition's path, without its slash.
func folderName(column, value string) string {
	switch {
	case value == "":
		value = NullPartition
	case value == NullPartition || strings.EqualFold(value, "null"):
		// Spelled plainly, these texts would be read back as null.
		value = fmt.Sprintf("%%%02X%s", value[0], value[1:])
	default:
		value = escape(value)
	}
	return escape(column) + "=" + value
}

// escape follows Hive and Spark, which leave spaces, plus signs and non-ASCII text as they are.
func escape(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c == 0x7f || strings.IndexByte("\"#%'*/:=?\\{[]^", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// PartitionValues returns the unescaped values in a partition's path, such as "day=2021-09-30/".
func PartitionValues(path string) []string {
	var values []string
	for folder := range strings.SplitSeq(path, "/") {
		if _, escaped, ok := strings.Cut(folder, "="); ok {
			values = append(values, Unescape(escaped))
		}
	}
	return values
}

// Unescape undoes Hive's escaping. Text that is not validly escaped stays as it is, as in Hive.
func Unescape(escaped string) string {
	if plain, err := url.PathUnescape(escaped); err == nil {
		return plain
	}
	return escaped
}
