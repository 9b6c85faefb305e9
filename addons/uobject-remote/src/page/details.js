// The view of one object: its heading, what can be done to it, its values, its functions and its references.

/** In a larger realm, reading all references would cost the program a noticeable part of a frame. */
const SMALL_REALM = 1000;

const showPath = (path) => visit(hashOf({ view: "objects", path, ...place.filter }));
const amendPath = (path) => amend({ path });

function createDialog(outer) {
  const creatable = [...classes.values()].filter((type) => type.creatable).map((type) => type.path);
  const [kind, name] = [element("select", make("optgroup", { label: "Classes" }, classChoices(creatable))), textBox({ placeholder: "generated" })];
  ask("list", { state: "prefab", limit: 200, patience_ms: 500 }).then(({ objects }) => {
    const prefabs = objects.filter(Boolean).filter((object) => pathsTo(object.path).length === 2);
    if (prefabs.length) kind.append(make("optgroup", { label: "Prefabs" }, prefabs.map(({ path }) => choice(path))));
  }, complain);
  formDialog(`New object in ${printable(outer)}`, "Create", [field("Class or prefab", kind), field("Name", name)], async () => {
    const what = creatable.includes(kind.value) ? "class" : "prefab";
    const created = await change("create", { outer, [what]: kind.value, name: name.value || undefined });
    if (created) showPath(created.path);
  });
}

function renameDialog({ path, name: value }) {
  const name = textBox({ value });
  formDialog(`Rename ${printable(value)}`, "Rename", [field("Name", name)], async () => {
    amendPath((await change("rename", { object: path, name: name.value })).path);
  });
}

function save({ path, file }) {
  const write = async (file) => toast(`Saved ${path} to ${await change("save", { object: path, file })}`);
  const askForFile = () => {
    const name = textBox({ value: file ?? `${path.split("/").at(-1)}.json` });
    formDialog(`Save ${printable(path)}`, "Save", [field("File, on the program's side", name)], () => write(name.value));
  };
  write().catch((error) => (error.kind === "NotFound" && !file ? askForFile() : complain(error)));
}

function functionRow(object, { name, docs, parameters, result }) {
  const boxes = parameters.map((parameter) =>
    labelled(`${name} ${parameter.name}`, textBox({ className: "mono", placeholder: `${parameter.name}: ${parameter.type}` })),
  );
  const output = element("output.mono");
  const form = element("form.control", boxes, labelled(`Call ${name}`, make("button", { disabled: program.read_only }, "Call")), output);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const say = (className, text) => Object.assign(output, { className }).replaceChildren(...code(text));
    await change("call", { object, function: name, arguments: boxes.map((box) => box.value) }).then(
      (text) => say("mono", result === "()" ? "done" : `→ ${text}`),
      (error) => say("fault", error.message),
    );
  };
  return element("tr", element("td.key", name), element("td.value", form, docs && element("p.docs.muted", docs.split("\n\n")[0])));
}

class ObjectView {
  /** The latest answer about it, which stays while it is gone. */
  object;
  #isGone = false;
  #functionsShown;

  constructor(path) {
    this.path = path;
    this.table = new PropertyTable(path);
    const attempt = (method, params, then) => () => change(method, { object: path, ...params }).then(then, complain);
    this.buttons = {
      create: button("New…", () => createDialog(path), "Create an object inside this one"),
      duplicate: button("Duplicate", attempt("duplicate", {}, (copy) => copy && showPath(copy.path))),
      rename: button("Rename…", () => renameDialog(this.object)),
      destroy: button("Destroy", attempt("destroy")),
      revert: button("Revert all", attempt("edit", { action: "revert" }), "Give up all overrides"),
      apply: button("Apply all", attempt("edit", { action: "apply" }), "Make all overrides an edit of the prefab"),
      save: button("Save", () => save(this.object.package)),
    };
    this.notice = make("p.notice", { hidden: true, role: "status" });
    [this.heading, this.functions, this.references] = [element("div"), element("div"), element("div")];
    this.actions = element("div.actions", Object.values(this.buttons));
    this.properties = card("Properties", "", this.table.node);
    this.body = make("fieldset", { hidden: true }, this.heading, this.actions, this.properties, this.functions, this.references);
    this.node = element("div", this.notice, this.body);
  }

  get hasPrefab() {
    return Boolean(this.object.archetype && !this.object.archetype.built_in);
  }

  #tell(text, className = "notice") {
    setText(Object.assign(this.notice, { className, hidden: !text }), printable(text));
  }

  show(object, calls, answers) {
    this.body.disabled = object instanceof Refusal && object.kind === "NotFound";
    if (object instanceof Refusal) {
      this.#isGone ||= object.kind === "NotFound";
      const gone = this.object ? `${this.path} has been destroyed or renamed. These are its last values.` : `There is no object ${this.path}.`;
      return this.#tell(object.kind === "NotFound" ? `${gone} The page goes on when one has this path.` : object.message);
    }
    if (object.path !== this.path) return amendPath(object.path);
    const isNew = this.object?.id !== object.id || this.process !== program.process;
    if (isNew && this.object) {
      const cause = this.process === program.process ? "The object was destroyed" : "The program has restarted";
      this.#tell(`${cause}. This is the one that has its path now.`, "notice calm");
    } else if (this.#isGone || this.notice.className === "notice") {
      this.#tell("");
    }
    Object.assign(this, { object, process: program.process });
    [this.#isGone, this.body.hidden] = [false, false];
    this.table.show(calls, answers);
    this.properties.hidden = !this.table.node.children.length;
    this.#showHeading();
    this.#showFunctions();
    if (isNew) program.objects <= SMALL_REALM ? this.#findReferences() : this.#offerReferences();
  }

  #showHeading() {
    const { outers, flags, archetype, bytes, package: home, built_in } = this.object;
    const ancestry = [this.object, ...outers].reverse().map(entryOf);
    update(this.heading, objectHeading({ ancestry, flags, bytes, archetype: archetype && entryOf(archetype) }));
    const { duplicate, rename, destroy, revert, apply, save } = this.buttons;
    this.actions.hidden = program.read_only;
    duplicate.hidden = built_in || !outers.length;
    rename.hidden = destroy.hidden = built_in;
    revert.hidden = !this.table.hasOverrides;
    apply.hidden = !this.table.hasOverrides || !this.hasPrefab;
    save.hidden = !home || (outers.at(-1) ?? this.object).built_in;
    setText(save, `Save ${printable(home?.path ?? "")}${home?.dirty ? " •" : ""}`);
    save.title = home?.dirty ? "It has changes that are not saved" : "";
  }

  #showFunctions() {
    const { functions } = this.object;
    const described = JSON.stringify([functions, program.read_only]);
    if (described === this.#functionsShown) return;
    this.#functionsShown = described;
    const rows = functions.map((one) => functionRow(this.path, one));
    this.functions.replaceChildren(rows.length ? card("Functions", "", element("table.properties", rows)) : "");
  }

  #offerReferences() {
    const ask = button("Why is this alive?", () => this.#findReferences());
    const warning = element("span.muted", " This reads all objects in one frame, and so holds the program up.");
    this.references.replaceChildren(card("References", "", element("p", ask, warning)));
  }

  async #findReferences() {
    const found = await ask("references", { object: this.path }).catch((error) => error);
    if (found instanceof Error) return this.#offerReferences();
    const step = ({ via, object, weak, property }) => ({ via, entry: object && entryOf(object), isWeak: weak, isStructure: !property });
    const { reason, root, chain } = found.kept_by ?? {};
    const path = chainCard(reason, chain && [{ entry: root && entryOf(root) }, ...chain.first.map(step)]);
    if (chain?.total > chain?.first.length) path.append(element("p.muted", `These are the first of ${countOf(chain.total, "step")}.`));
    path.firstChild.append(tool("Refresh", "Refresh the references", () => this.#findReferences()));
    const side = (direction) => referencesCard(direction, found[direction].first.map(step), found[direction].total);
    this.references.replaceChildren(path, element("div.pair", side("out"), side("in")));
  }
}

/** The view in the element `object`. */
let shown;

function showObject(path) {
  if (!path || shown?.path === path) return;
  shown = new ObjectView(path);
  watchLoop.hurry();
}

/** The old view stays until the new one has its first answer, so that nothing flickers. */
function showAnswers(view, object, calls, answers) {
  if (view !== shown) return;
  view.show(object, calls, answers);
  if (view.node.isConnected) return;
  byId("object").replaceChildren(view.node);
  byId("object").scrollTop = 0;
}
