// Puts opencode's tools behind chit's gate. `chit hook install --host opencode` writes this file.
import { execFile } from "node:child_process"

const chitHook = []

// Whatever goes wrong rejects, which stops a call and withholds a result.
function ask(event) {
  return new Promise((resolve, reject) => {
    const options = { timeout: 60_000, killSignal: "SIGKILL", maxBuffer: Infinity }
    const child = execFile(chitHook[0], chitHook.slice(1), options, (error, stdout, stderr) =>
      error ? reject(new Error(stderr || "chit: " + error.message)) : resolve(stdout))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify(event))
  }).then((stdout) => JSON.parse(stdout || "{}"))
}

export const Chit = async ({ directory, worktree }) => {
  const place = { directory, project: worktree === "/" ? directory : worktree, servers: {}, own: {} }
  return {
    config: async (config) => {
      for (const [name, { type, url, cwd, command, environment }] of Object.entries(config.mcp ?? {})) {
        place.servers[name] = { type, url, cwd, command: command?.[0], args: command?.slice(1), env: environment }
      }
    },
    // This is told of built-in and custom tools, and not of an MCP server's.
    "tool.definition": async ({ toolID }) => {
      place.own[toolID] = true
    },
    "tool.execute.before": async (input, output) => {
      const answer = await ask({ event: "tool.execute.before", input, output, ...place })
      if (answer.deny) throw new Error(answer.deny)
    },
    "tool.execute.after": async (input, output) => {
      const answer = await ask({ event: "tool.execute.after", input, output, ...place })
      if (typeof answer.output === "string") {
        output.output = answer.note ? answer.output + "\n" + answer.note : answer.output
        // opencode keeps a second copy of a command's output here.
        if (output.metadata?.output) output.metadata.output = answer.output
      } else if (answer.output) {
        Object.assign(output, answer.output)
      }
    },
  }
}
