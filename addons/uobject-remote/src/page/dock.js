// What surrounds the views: the program's controls at the top, and the console, plots and history at the bottom.

const MAX_CONSOLE_LINES = 400;
const PANES = { console: "Console", plots: "Plots", history: "History" };

const command = (method) => () => change(method).catch(complain);

const toolbar = {
  pause: button("Pause", () => command(program.paused ? "resume" : "pause")()),
  step: button("Step", command("step"), "Pause, and run one frame"),
  undo: button("Undo", command("undo")),
  redo: button("Redo", command("redo")),
};

function drawProgram() {
  const { paused, undo, redo, read_only } = program;
  byId("toolbar").hidden = read_only;
  setText(toolbar.pause, paused ? "Resume" : "Pause");
  toolbar.pause.classList.toggle("primary", paused);
  Object.assign(toolbar.undo, { disabled: !undo.length, title: undo[0] ?? "" });
  Object.assign(toolbar.redo, { disabled: !redo.length, title: redo[0] ?? "" });
  const steps = [...redo.toReversed().map((label) => element("li.muted.undone", code(label))), ...undo.map((label) => element("li", code(label)))];
  update(byId("history"), steps.length ? steps : [element("li.muted", "Nothing has been edited.")]);
}

/** Shows one pane, or none. */
function openDock(wanted) {
  for (const name of Object.keys(PANES)) {
    byId(name).hidden = name !== wanted;
    byId(`open-${name}`).ariaExpanded = name === wanted;
  }
  if (wanted === "console") byId("line").focus();
  plots.forEach((plot) => plot.draw());
  drawRows();
}

function consolePane() {
  const output = make("div.mono", { id: "output", role: "log" });
  const line = labelled("Console", textBox({ id: "line", className: "mono", placeholder: "Type help. Tab completes." }));
  const print = (spec, text) => {
    output.append(...text.split("\n").map((one) => element(spec, code(one))));
    while (output.children.length > MAX_CONSOLE_LINES) output.firstChild.remove();
    output.scrollTop = output.scrollHeight;
  };
  const earlier = [];
  let position = 0;
  const recall = (by) => {
    position = Math.max(0, Math.min(position + by, earlier.length));
    line.value = earlier[position] ?? "";
  };
  const keys = {
    ArrowUp: () => recall(-1),
    ArrowDown: () => recall(1),
    async Enter(typed) {
      position = earlier.push(typed);
      line.value = "";
      print("div.typed", `> ${typed}`);
      print("div", await change("console", { line: typed }));
    },
    async Tab(typed) {
      const ways = await ask("complete", { line: typed });
      if (!ways.length || line.value !== typed) return;
      let common = ways[0];
      while (!ways.every((way) => way.startsWith(common))) common = common.slice(0, -1);
      if (common.length > typed.length) line.value = common;
      else if (ways.length > 1) print("div.muted", ways.map((way) => way.split(" ").at(-1)).join("  "));
    },
  };
  line.onkeydown = (event) => {
    // In an empty line, Tab moves the focus as it does elsewhere.
    if (!keys[event.key] || event.shiftKey || event.isComposing || (!line.value && !event.key.startsWith("Arrow"))) return;
    event.preventDefault();
    keys[event.key](line.value)?.catch((error) => print("div.fault", error.message));
  };
  return element("div", output, line);
}

function buildFrame() {
  byId("totals").before(make("div", { id: "toolbar", hidden: true }, Object.values(toolbar)));
  byId("strip").after(make("p", { id: "trouble", role: "alert", hidden: true }));
  const panes = { console: consolePane(), plots: plotsPane(), history: element("ol") };
  const tab = ([name, label]) => Object.assign(button(label, () => openDock(byId(name).hidden && name)), { id: `open-${name}` });
  const hiddenPane = ([id, pane]) => Object.assign(pane, { id, hidden: true });
  document.body.append(
    element("footer", element("div.tabs", Object.entries(PANES).map(tab)), Object.entries(panes).map(hiddenPane)),
    make("p", { id: "toast", role: "status", hidden: true }),
  );
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("textarea, input:not([type]), input[type=search]");
    if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
    event.preventDefault();
    command(event.shiftKey ? "redo" : "undo")();
  });
}
