// Package simulation holds the tests of the exactly-once promise: a seeded simulation of racing,
// crashing loads over the real job and ledger code, and the same with real processes.
package simulation
