package cost

// List prices in US dollars, for us-east-1.
const (
	lambdaGBSecond = 0.0000133334 // arm64
	lambdaCall     = 0.20 / 1e6
	s3Get          = 0.0004 / 1000
	s3Put          = 0.005 / 1000
	transition     = 0.000025

	glueDPUHour         = 0.44
	glueCoresPerDPU     = 4
	glueLeastDPUs       = 2
	glueLeastSeconds    = 60
	athenaTB            = 5.0
	athenaLeastBytes    = 10e6
	firehoseGB          = 0.029
	firehoseConvertGB   = 0.018
	firehosePartitionGB = 0.020
)

// The limits of AWS.
const (
	wireBytesPerSecond = 625e6 / 8 // of one Lambda, each way
	childrenPerSecond  = 100       // that a Distributed Map starts
	lambdaMBPerCore    = 1769
)

// glue is the price of a job whose cores each match a peer's rate, with no start-up.
func glue(j Job, f File) float64 {
	dpuSeconds := f.Bytes / j.PeerRate / glueCoresPerDPU
	return max(dpuSeconds, glueLeastDPUs*glueLeastSeconds) / 3600 * glueDPUHour
}

func athena(j Job, f File) float64 { return max(j.stored(f), athenaLeastBytes) / 1e12 * athenaTB }

// firehose is the price with records packed so well that its rounding to 5 KB adds nothing.
func firehose(j Job, f File) float64 {
	perGB := firehoseGB
	if j.Parquet {
		perGB += firehoseConvertGB
	}
	if j.Partitioned {
		perGB += firehosePartitionGB
	}
	return f.Bytes / gigabyte * perGB
}
