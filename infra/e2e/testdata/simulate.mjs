// Reads a JSON array of iam-simulate simulations and prints an array of verdicts.
// Usage: node simulate.mjs NODE_MODULES < simulations.json
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'

const { runSimulation } = createRequire(join(process.argv[2], 'x'))('@cloud-copilot/iam-simulate')

const verdicts = []
for (const simulation of JSON.parse(readFileSync(0, 'utf8'))) {
  const result = await runSimulation({ serviceControlPolicies: [], resourceControlPolicies: [], ...simulation }, {})
  verdicts.push(result.overallResult ?? JSON.stringify(result.errors))
}
console.log(JSON.stringify(verdicts))
