// Package flintdsim is a stand-in for flintd, for tests and the demo. It is
// not flintd: it keeps everything in memory, and has no model, Connections,
// Observations, MCP endpoint, ctx.fs or ctx.exec.
//
// It does speak flintd's REST API, keep flintd's rules for approvals, and run
// Bodies and Examples as JavaScript. The suite in the contract folder says what
// those rules are, and can be pointed at a real daemon.
//
// A test starts one with [Serve]:
//
//	sim := flintdsim.Serve(t, flintdsim.Options{})
//	row := sim.Create(flintdsim.Tool{Name: "fetch_weather"}) // now pending at sim.URL
//
// Beside the API, a [Daemon] has controls that play the agent ([Daemon.Create]),
// cause faults ([Daemon.Hang]) and read its own record ([Daemon.Decisions]).
// [Remote] reaches the same controls in another process.
package flintdsim
