// Buttons, messages and dialogs.

const make = (spec, properties, ...children) => Object.assign(element(spec, ...children), properties);
const labelled = (label, node) => Object.assign(node, { ariaLabel: label, title: node.title || label });
const button = (text, onclick, title = "") => make("button", { type: "button", onclick, title }, text);
const tool = (sign, label, onclick) => labelled(label, make("button.tool", { type: "button", onclick }, sign));
const choice = (label, value = label) => make("option", { value }, label);
const textBox = (properties) => make("input", { spellcheck: false, autocomplete: "off", ...properties });
const field = (label, control) => element("label.field", element("span", label), control);

/** Writing the same text again would drop the user's selection. */
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

let toastTimer;

function toast(message, isError = false) {
  clearTimeout(toastTimer);
  Object.assign(byId("toast"), { textContent: printable(message), className: isError ? "error" : "", hidden: false });
  toastTimer = setTimeout(() => (byId("toast").hidden = true), isError ? 8000 : 4000);
}

const complain = (error) => toast(error.message, true);

function openDialog(title, ...children) {
  const dialog = labelled(title, element("dialog", element("h3", title), ...children));
  dialog.title = "";
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** It stays open, and shows the reason, if `submit` is refused. */
function formDialog(title, verb, fields, submit) {
  const fault = make("p.fault", { role: "alert" });
  const form = element("form", fields, fault, element("div.buttons", button("Cancel", () => dialog.close()), element("button.primary", verb)));
  const dialog = openDialog(title, form);
  form.querySelector("input")?.select();
  form.onsubmit = (event) => {
    event.preventDefault();
    submit().then(() => dialog.close(), (error) => setText(fault, printable(error.message)));
  };
}

const MAX_CANDIDATES = 50;

/** Offers the objects that pass `filter`, and gives `choose` the path of one, or null for none. */
function pickObject(title, filter, choose) {
  const search = labelled("Search for an object", textBox({ type: "search", placeholder: "Search by name or /path" }));
  const [found, note] = [element("div.candidates"), element("span.muted")];
  const done = (path) => {
    dialog.close();
    choose(path);
  };
  const dialog = openDialog(title, search, found, element("div.buttons", note, button("None", () => done(null)), button("Cancel", () => dialog.close())));
  const candidate = ({ path, class: type }) =>
    make("button.row", { value: path }, dot(classOf(type)), element("span.name", code(path)), element("span.aside", classOf(type).name));
  found.onclick = ({ target }) => target.closest("button") && done(target.closest("button").value);

  let [latest, takesFirst] = [0, false];
  const look = async () => {
    const own = ++latest;
    found.ariaBusy = true;
    for (let answer; !answer?.complete; ) {
      answer = await ask("list", { ...filter, search: search.value, limit: MAX_CANDIDATES, patience_ms: 100 });
      if (own !== latest || !dialog.open) return;
      update(found, answer.objects.filter(Boolean).map(candidate));
      const count = answer.total > MAX_CANDIDATES ? `${MAX_CANDIDATES} of ${formatCount(answer.total)}` : "";
      note.textContent = !answer.complete ? "Searching…" : answer.total ? count : "Nothing found.";
      found.ariaBusy = !answer.complete && !answer.exact;
      if (takesFirst && found.ariaBusy === "false") found.firstChild?.click();
    }
    takesFirst = false;
  };
  search.oninput = () => look().catch(complain);
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    takesFirst = found.ariaBusy === "true";
    if (!takesFirst) found.firstChild?.click();
  };
  search.oninput();
}
