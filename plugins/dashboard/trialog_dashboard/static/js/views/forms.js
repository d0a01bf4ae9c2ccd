// Starting, resuming and steering a study.

import { get, post } from "../api.js";
import { dialog, field, select, toast } from "../dialog.js";
import { fill, h } from "../dom.js";
import { isWorkflow, notice, prose } from "../parts.js";
import { go, link } from "../route.js";
import { noteList } from "./notes.js";

const typed = (value) => (Array.isArray(value) ? value.join(", ") : String(value ?? ""));
const row = (...fields) => h(".fields", fields);

function inputs(values) {
  return (label, name, placeholder, properties) => {
    const value = typed(values[name]);
    const tag = value.includes("\n") ? "textarea" : "input"; // an input would drop the line ends
    return field(label, h(tag, { name, placeholder, value, spellcheck: false, ...properties }));
  };
}

/** The harness, its model and, for the `command` harness, its shell command. */
export function agentFields(harnesses, values) {
  const input = inputs(values);
  const model = input("Model", "model", "The harness's default");
  const command = input("Agent command", "agent_cmd", "./propose.sh", { className: "mono" });
  const options = [["", "Automatic"], ...new Set([...harnesses, values.harness].filter(Boolean))];
  const harness = select(
    { name: "harness" },
    options,
    values.harness || (values.agent_cmd ? "command" : ""),
  );
  harness.onchange = () => {
    const shell = harness.value === "command";
    model.hidden = model.control.disabled = shell;
    command.hidden = command.control.disabled = !shell;
  };
  harness.onchange();
  return h(".fields.agent", field("Harness", harness), model, command);
}

function limitFields(values) {
  const input = inputs({ ...values, iterations: values.iterations ?? "unlimited" });
  return [
    row(input("Iterations", "iterations", "25"), input("Run limit", "max_runs", "None")),
    row(
      input("Cost limit (USD)", "max_cost", "None"),
      input("Time limit", "max_time", "None, or 8h"),
    ),
  ];
}

const moreField = () =>
  h(
    "details.more",
    h("summary", "More settings"),
    field(
      "Any key of trialog.toml, one a line",
      h("textarea.mono", { name: "more", rows: 3, placeholder: "workers=4\nlink=data" }),
    ),
  );

/** Only what the user changed becomes a flag, so that the rest stays as it is configured. */
function changes({ more, ...entered }, values) {
  const flags = {};
  for (const [name, text] of Object.entries(entered)) {
    const value = text.replaceAll("\r\n", "\n").trim();
    const limit = ["iterations", "max_cost", "max_time", "max_runs"].includes(name);
    if (value !== typed(values[name]).trim()) flags[name] = value || (limit ? "unlimited" : "");
  }
  if (values.iterations === null && flags.iterations === "unlimited") delete flags.iterations;
  if ("harness" in flags && entered.model) flags.model = entered.model.trim();
  return { flags, more };
}

const defaults = (project) => get(`/projects/${project}/defaults`);

export async function newStudy(project) {
  const offered = await defaults(project).catch((error) => toast(error.message));
  if (!offered || document.querySelector("dialog")) return;
  const { values } = offered;
  const input = inputs(values);
  const code = { className: "mono" };
  const directions = [
    ["", "Choose…"],
    ["lower", "Lower is better"],
    ["higher", "Higher is better"],
  ];
  const body = [
    offered.problem
      ? notice("warn", offered.problem)
      : offered.from_file && h("p.muted", prose("Filled in from `trialog.toml`.")),
    input("Goal", "goal", "Make the parser faster"),
    input("Files that may change", "scope", "src/**, config.yaml", { ...code, required: true }),
    input("Command that prints the metric", "verify", "python bench.py", {
      ...code,
      required: true,
    }),
    row(
      field(
        "Direction",
        select({ name: "direction", required: true }, directions, values.direction ?? ""),
      ),
      input("Metric", "metric", "If it prints several"),
      input("Name", "name", "From the goal"),
    ),
    row(
      input("Command that must pass for a keep", "guard", "pytest -q", code),
      field("Compute", select({ name: "backend" }, offered.backends, values.backend)),
    ),
    agentFields(offered.harnesses, values),
    limitFields(values),
    moreField(),
  ];
  dialog("New study", body, "Start", async (entered) => {
    const { id } = await post(`/projects/${project}/studies`, changes(entered, values));
    go(link([project, id]));
  });
}

export async function resume(study) {
  const [{ config }, offered] = await Promise.all([
    study.get("/settings", { at: null }),
    defaults(study.project),
  ]);
  const { stop_reason, stop_text, mode } = study.summary;
  const spent = mode === "loop" && stop_reason === "iterations";
  const body = [
    h(
      "p.muted",
      prose(stop_text || "Its process ended without a word."),
      spent
        ? " The new limit counts them too."
        : study.summary.state === "finished" && " Raise a limit to go on.",
    ),
    limitFields(spent ? { ...config, iterations: config.iterations + 25 } : config),
    !isWorkflow(mode) && agentFields(offered.harnesses, config),
    moreField(),
  ];
  dialog("Resume the study", body, "Resume", (entered) =>
    study.post("/resume", changes(entered, config)),
  );
}

/** A pulled study is read-only. Its copy is made only after the user has seen what it runs. */
export async function fork(study) {
  const { text } = await study.get("/fork");
  const body = [h("pre.text", text), h("p.muted", "Nothing runs until you resume the fork.")];
  dialog("Fork the study", body, "I trust it: fork", async () => {
    go(link([study.project, (await study.post("/fork", { text })).id]));
  });
}

export function steer(study) {
  const note = h("textarea", {
    name: "text",
    rows: 4,
    required: true,
    maxLength: 1500,
    placeholder: "Leave the optimiser alone, and try the data loader.",
  });
  note.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) note.form.requestSubmit();
  });
  const standing = h("div");
  study.get("/settings", { at: null }).then(
    ({ notes }) => fill(standing, notes.length > 0 && noteList(study, notes)),
    (error) => toast(error.message),
  );
  dialog(
    "Steer the study",
    [field("Note", note, "The agent sees it in every later brief."), standing],
    "Send note",
    async (values) => {
      await study.post("/steer", values);
      toast("Noted for the next turn.");
    },
  );
}
