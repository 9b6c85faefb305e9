// A control for each kind of value. `CONTROLS[kind](editor)` gives `{ nodes, show(row) }`, where the editor has the
// latest `row`, and `set`, `edit` and `refuse`. Numbers stay text all the way, so that no digit is lost.

/** A box that follows the program's value until the user turns to it. Enter or leaving it sends, and Escape gives up. */
function valueBox(editor, tag = "input") {
  const box = labelled(editor.row.property, make(`${tag}.mono`, { spellcheck: false, autocomplete: "off", dir: "auto" }));
  let [isFrozen, isTyped] = [false, false];
  const show = (row) => {
    if (isFrozen || box.value === row.text) return;
    box.value = row.text;
    if (document.activeElement === box) box.select();
  };
  const release = () => {
    [isFrozen, isTyped] = [false, false];
    show(editor.row);
  };
  const send = async () => {
    const text = box.value;
    isTyped = false;
    const isTaken = await editor.set(text);
    if (!isTyped && (isTaken || document.activeElement !== box)) release();
  };
  // Sending what was cut short would lose the rest.
  const fetchWhole = async () => {
    box.readOnly = true;
    box.value = await ask("get", editor.address);
    box.readOnly = false;
  };
  box.onfocus = box.onpointerdown = () => {
    if (!isFrozen && editor.row.cut) fetchWhole().catch(complain);
    isFrozen = true;
  };
  box.onbeforeinput = (event) => {
    if (isFrozen || !editor.row.cut) return;
    event.preventDefault();
    box.onfocus();
  };
  box.oninput = () => void ([isFrozen, isTyped] = [true, true]);
  // A box also hears of it when the user turns to another window, perhaps in the middle of a word.
  box.onblur = () => document.activeElement === box || (isTyped ? send() : release());
  box.onkeydown = (event) => {
    if (event.key === "Escape") {
      editor.refuse("");
      release();
    } else if (event.key === "Enter" && !event.isComposing && (tag === "input" || event.ctrlKey || event.metaKey)) {
      if (isTyped) send();
    }
  };
  return { nodes: [box], show };
}

let dragCount = 0;

/** One drag is one undo step, and has one request under way at a time. */
function slider(editor, [min, max], step) {
  const bar = labelled(`${editor.row.property} slider`, make("input", { type: "range", min, max, step }));
  let [drag, isSending] = [undefined, false];
  bar.oninput = async () => {
    const own = (drag ??= `${performance.timeOrigin}/${++dragCount}`);
    if (isSending) return;
    isSending = true;
    for (let sent; sent !== bar.value; ) await editor.set((sent = bar.value), own);
    isSending = false;
  };
  bar.onchange = () => (drag = undefined);
  return { node: bar, show: (row) => drag || isSending || (bar.value = row.text) };
}

function numberControl(editor) {
  const { kind, range } = editor.row.control;
  const box = valueBox(editor);
  box.nodes[0].classList.add("short");
  if (!range) return box;
  const note = element("span.muted.range", `${range[0] ?? ""}…${range[1] ?? ""}`);
  if (!range.every((end) => end !== null && Math.abs(end) <= Number.MAX_SAFE_INTEGER)) return { ...box, nodes: [...box.nodes, note] };
  const step = kind === "integer" ? 1 : 10 ** Math.floor(Math.log10((range[1] - range[0]) / 100));
  const bar = slider(editor, kind === "integer" ? [Math.ceil(range[0]), range[1]] : range, step);
  return { nodes: [...box.nodes, bar.node, note], show: (row) => [box, bar].forEach((part) => part.show(row)) };
}

/** A control whose value is left alone while its own edit is under way. */
function chooser(node, send, show) {
  let underWay = 0;
  node.onchange = async () => {
    underWay += 1;
    await send();
    underWay -= 1;
  };
  return { nodes: [node], show: (row) => underWay || show(row) };
}

function checkBox(label, send, isOn) {
  const box = labelled(label, make("input", { type: "checkbox" }));
  return chooser(box, () => send(box.checked), (row) => (box.checked = isOn(row)));
}

function menu(label, options, send, valueOf) {
  const list = labelled(label, element("select", options));
  let shown;
  const chosen = () => send(list.value).then(() => (shown = undefined));
  // Setting an open menu's value would move its highlight.
  return chooser(list, chosen, (row) => shown === valueOf(row) || (list.value = shown = valueOf(row)));
}

/** The value as text, or as a link. */
function plain() {
  const node = element("span.mono.plain");
  const show = ({ text, control: { object } }) =>
    update(node, [object ? objectLink(entryOf(object)) : element("span", code(text))]);
  return { nodes: [node], show };
}

const together = (...parts) => ({
  nodes: parts.flatMap((part) => part.nodes ?? part),
  show: (row) => parts.forEach((part) => part.show?.(row)),
});

const classChoices = (paths) => paths.map((path) => choice(classOf(path).name, path));

function keyDialog(editor, title, verb, action, value = "") {
  const key = textBox({ value });
  formDialog(title, verb, [field("Key", key)], () => change("edit", { ...editor.address, action: { [action]: key.value } }));
}

function container(editor, add) {
  const { property } = editor.row;
  const clear = tool("Clear", `Clear ${property}`, () => editor.edit("clear"));
  return together(plain(), tool("+ Add", `Add to ${property}`, add), { nodes: [clear], show: (row) => (clear.hidden = !row.children) });
}

const keyed = (editor) => container(editor, () => keyDialog(editor, `Add to ${editor.row.property}`, "Add", "add_key"));
// A one-line box would drop line breaks.
const needsLines = (row) => row.control.kind === "text" && (row.control.multiline || row.cut || /[\r\n]/.test(row.text));

const CONTROLS = {
  integer: numberControl,
  float: numberControl,
  text: (editor) => valueBox(editor, needsLines(editor.row) ? "textarea" : "input"),
  toggle: (editor) => checkBox(editor.row.property, (isOn) => editor.set(String(isOn)), (row) => row.control.on),
  choice(editor) {
    const { property, control } = editor.row;
    return menu(property, control.variants.map((name) => choice(name)), (variant) => editor.edit({ variant }), (row) => row.text);
  },
  class(editor) {
    const { property, control } = editor.row;
    return menu(property, [choice("None"), ...classChoices(control.classes)], (path) => editor.set(path), (row) => row.text);
  },
  flags: (editor) => together(...editor.row.control.flags.map(({ name }, index) => {
    const send = (isOn) => editor.edit({ [isOn ? "set_flag" : "clear_flag"]: name });
    const box = checkBox(`${editor.row.property} ${name}`, send, (row) => row.control.flags[index].on);
    return { ...box, nodes: [element("label.flag", box.nodes, name)] };
  })),
  reference(editor) {
    const { property, control } = editor.row;
    const pick = () => pickObject(`Pick ${property}`, { class: control.target }, (pick) => editor.edit({ pick }));
    return together(plain(), tool("Pick…", `Pick ${property}`, pick));
  },
  part(editor) {
    const { property, control } = editor.row;
    const options = [choice("New…", ""), ...classChoices(control.classes), choice("None")];
    const send = (chosen) => editor.edit(chosen === "None" ? { pick: null } : { new_part: chosen });
    return together(plain(), menu(`New ${property}`, options, send, () => ""));
  },
  list: (editor) => container(editor, () => editor.edit("append")),
  map: keyed,
  set: keyed,
};

/** What a row's control depends on. It is made anew when this changes. */
function shapeOf(row) {
  const { kind, range, variants, classes: offered } = row.control;
  return JSON.stringify([row.type, kind, range, variants, offered, row.present, row.place.kind, row.read_only, program.read_only, needsLines(row)]);
}

function controlFor(editor) {
  const { control, present, property, read_only } = editor.row;
  if (program.read_only || (read_only && control.kind === "part")) return plain();
  if (read_only) {
    const value = plain();
    value.nodes[0].onclick = ({ target }) => target.closest("a") || editor.refuse(`\`${property}\` is read-only`);
    return together(value, element("span.badge", "read-only"));
  }
  const value = present === false ? plain() : (CONTROLS[control.kind] ?? plain)(editor);
  if (present === null) return value;
  return together(checkBox(`${property} has a value`, (present) => editor.edit({ present }), (row) => row.present), value);
}
