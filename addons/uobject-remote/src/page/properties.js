// The table of an object's values. A row keeps its elements from one answer to the next, so focus and typed text stay.

const PROPERTIES_AT_ONCE = 200;
const ELEMENTS_AT_ONCE = 25;

class RowEditor {
  #shape;
  #control;

  constructor(table, row, depth) {
    this.row = row;
    this.address = { object: table.object, property: row.property };
    this.twisty = make("button.twisty", { ariaLabel: `Open ${row.property}`, onclick: () => table.toggle(row.property) });
    const key = make("td.key", { title: row.docs }, element("div", this.twisty, element("span", code(row.label))));
    key.style.paddingLeft = `${4 + Math.min(depth, 8) * 16}px`;
    [this.type, this.value, this.tools] = [element("td.type.mono"), element("div.control"), element("td.tools")];
    this.fault = make("p.fault", { role: "alert" });
    const docs = depth === 0 && row.docs && element("p.docs.muted", row.docs.split("\n\n")[0]);
    this.node = element("tr", key, this.type, element("td.value", this.value, this.fault, docs), this.tools);
    this.node.dataset.property = row.property;
  }

  refuse(reason) {
    setText(this.fault, printable(reason.replace(`${this.address.object}: `, "")));
  }

  /** Gives whether the program has taken it. */
  async #send(method, params) {
    try {
      const text = await change(method, { ...this.address, ...params });
      if (text !== null) this.row = { ...this.row, text };
      this.refuse("");
      return true;
    } catch (error) {
      this.node.isConnected ? this.refuse(error.message) : complain(error);
      return false;
    }
  }

  set(value, drag) {
    return this.#send("set", { value, drag });
  }

  edit(action) {
    return this.#send("edit", { action });
  }

  #toolsFor({ property, place: { kind }, control, read_only }) {
    const when = (isShown, node) => ({ nodes: [node], show: (row) => (node.hidden = !isShown(row)) });
    const able = (isAble, node) => ({ nodes: [node], show: (row) => (node.disabled = !isAble(row.place)) });
    const move = (by) => () => this.edit({ move_to: this.row.place.index + by });
    const isOwnMark = (row) => row.overridden && row.control.kind !== "part";
    const canEdit = !read_only && !program.read_only;
    const tools = [
      !canEdit && when(isOwnMark, element("span.mark", "overridden")),
      canEdit && when(isOwnMark, tool("Revert", `Revert ${property}`, () => this.edit("revert"))),
      canEdit && when((row) => isOwnMark(row) && shown.hasPrefab, tool("Apply", `Apply ${property} to the prefab`, () => this.edit("apply"))),
      canEdit && kind === "element" && able(({ index }) => index > 0, tool("↑", `Move ${property} up`, move(-1))),
      canEdit && kind === "element" && able(({ index, length }) => index + 1 < length, tool("↓", `Move ${property} down`, move(1))),
      canEdit && kind === "entry" && tool("Key…", `Change the key of ${property}`, () => keyDialog(this, "Change the key", "Change", "key", this.row.label)),
      canEdit && kind !== "field" && tool("✕", `Remove ${property}`, () => this.edit("remove")),
      ["integer", "float"].includes(control.kind) && tool("Plot", `Plot ${property}`, () => plotValue(this.address)),
    ];
    return together(...tools.filter(Boolean));
  }

  show(row, isOpen) {
    this.row = row;
    const isInUse = this.value.contains(document.activeElement) && document.activeElement.matches("input:not([type]), textarea");
    if (this.#shape !== shapeOf(row) && !isInUse) {
      const [control, tools] = [controlFor(this), this.#toolsFor(row)];
      this.value.replaceChildren(...control.nodes);
      this.tools.replaceChildren(...tools.nodes);
      [this.#shape, this.#control] = [shapeOf(row), together(control, tools)];
    }
    setText(this.type, row.type);
    this.#control.show(row);
    this.node.classList.toggle("overridden", row.overridden);
    this.twisty.disabled = !row.children;
    this.twisty.ariaExpanded = row.children ? isOpen : null;
  }
}

/** Moves through a long container. */
class Pager {
  constructor(table, property, depth) {
    const go = (from) => table.turnTo(property, Math.max(0, Math.min(from, this.total - 1)));
    const jump = labelled(`Go to a position in ${property}`, make("input.short", { type: "number", min: 0, placeholder: "Go to…" }));
    jump.onchange = () => jump.value && go(Math.floor(jump.valueAsNumber));
    this.note = element("span.muted");
    this.back = tool("‹", `Earlier rows of ${property}`, () => go(this.from - table.limitOf(property)));
    this.next = tool("›", `Later rows of ${property}`, () => go(this.from + table.limitOf(property)));
    const cell = make("td", { colSpan: 4 }, element("div.control", this.back, this.note, this.next, jump));
    cell.style.paddingLeft = `${22 + Math.min(depth, 8) * 16}px`;
    this.node = element("tr.pager", cell);
  }

  show(from, count, total) {
    Object.assign(this, { from, total });
    setText(this.note, `${formatCount(from)} to ${formatCount(from + count - 1)} of ${formatCount(total)}`);
    [this.back.disabled, this.next.disabled] = [from === 0, from + count >= total];
  }
}

class PropertyTable {
  /** For each property that is open, its first row in sight. */
  #open = new Map([["", 0]]);
  #inSight = [""];
  #lines = new Map();
  node = element("table.properties.editable");
  hasOverrides = false;

  constructor(object) {
    this.object = object;
  }

  limitOf = (property) => (property ? ELEMENTS_AT_ONCE : PROPERTIES_AT_ONCE);

  toggle(property) {
    this.#open.delete(property) || this.turnTo(property, 0);
    watchLoop.hurry();
  }

  turnTo(property, from) {
    this.#open.set(property, from);
    if (!this.#inSight.includes(property)) this.#inSight.push(property);
    watchLoop.hurry();
  }

  calls() {
    const open = this.#inSight.filter((property) => this.#open.has(property));
    return open.map((property) => ["rows", { object: this.object, property, from: this.#open.get(property), limit: this.limitOf(property) }]);
  }

  show(calls, answers) {
    const pages = new Map(calls.map(([, { property, from }], index) => [property, { from, ...answers[index] }]));
    const lines = new Map();
    const line = (name, build) => lines.set(name, this.#lines.get(name) ?? build()).get(name);
    this.#inSight = [];
    const add = (property, depth) => {
      this.#inSight.push(property);
      const { from, rows, total } = pages.get(property) ?? {};
      if (!rows) return;
      if (from > 0 && from >= total) this.turnTo(property, 0);
      for (const row of rows) {
        const isOpen = row.children > 0 && this.#open.has(row.property);
        line(row.property, () => new RowEditor(this, row, depth)).show(row, isOpen);
        if (isOpen) add(row.property, depth + 1);
      }
      if (rows.length < total) line(` ${property}`, () => new Pager(this, property, depth)).show(from, rows.length, total);
    };
    add("", 0);
    this.hasOverrides = pages.get("").rows?.some((row) => row.overridden) ?? false;
    this.#arrange(lines);
  }

  /** Moving an element takes the focus from it, so only those move that must. */
  #arrange(lines) {
    for (const [name, { node }] of this.#lines) if (!lines.has(name)) node.remove();
    this.#lines = lines;
    [...lines.values()].forEach(({ node }, index) => {
      if (this.node.children[index] !== node) this.node.insertBefore(node, this.node.children[index] ?? null);
    });
  }
}
