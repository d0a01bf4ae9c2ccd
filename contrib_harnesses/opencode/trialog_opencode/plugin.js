// Loaded into OpenCode for each turn. It puts tool calls before Trialog's guard, and reports what
// `opencode run` leaves out: retries, the cause of an error, and what subagents spend.
import { spawn } from "node:child_process"
import { appendFileSync } from "node:fs"

// The guard knows tools by Claude Code's names.
const NAMES = { webfetch: "WebFetch", websearch: "WebSearch", todowrite: "TodoWrite", list: "LS" }

function translate(tool, args, cwd) {
  const name = NAMES[tool] ?? tool[0].toUpperCase() + tool.slice(1)
  const input = { file_path: args?.filePath, ...args }
  return { hook_event_name: "PreToolUse", tool_name: name, tool_input: input, cwd }
}

function vet(guard, call) {
  return new Promise((allow, refuse) => {
    const child = spawn("/bin/sh", ["-c", guard], { cwd: call.cwd })
    let reason = ""
    child.stderr.on("data", (data) => (reason += data))
    child.on("error", refuse)
    child.on("close", (code) => (code === 0 ? allow() : refuse(new Error(reason.trim()))))
    child.stdin.on("error", () => {}) // the exit code decides, whether or not it read the call
    child.stdin.end(JSON.stringify(call))
  })
}

export const Trialog = async ({ directory }) => {
  const { guard, events } = JSON.parse(process.env.TRIALOG_OPENCODE)
  const report = (type, fields) => {
    const line = JSON.stringify({ type: `trialog.${type}`, ...fields })
    if (events) appendFileSync(events, `${line}\n`)
    else console.log(line)
  }
  const children = new Set()
  const working = new Set() // steps of other sessions were paid for in other turns
  report("loaded")
  return {
    config: async (config) => {
      delete config.permission?.["**"]
    },
    "tool.execute.before": async ({ tool }, { args }) => {
      if (guard) await vet(guard, translate(tool, args, directory))
    },
    event: async ({ event: { type, properties } }) => {
      const { sessionID, status, part, info, error } = properties ?? {}
      if (type === "session.created" && info.parentID) children.add(info.id)
      if (type === "session.error" && !children.has(sessionID)) report("error", { error })
      if (type === "session.status" && status.type === "retry") report("retry", { status })
      if (type === "session.status" && status.type === "busy" && !working.has(sessionID)) {
        working.add(sessionID)
        if (!children.has(sessionID)) report("session", { id: sessionID })
      }
      if (part?.type === "step-finish" && working.has(part.sessionID)) report("step", { part })
    },
  }
}
