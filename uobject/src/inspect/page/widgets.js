// Small pieces of the page. Strings only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);

/** `spec` is a tag name with classes, such as `td.key.mono`. Children that are false or missing are left out. */
function element(spec, ...children) {
  const [tag, ...names] = spec.split(".");
  const node = document.createElement(tag);
  if (names.length) node.className = names.join(" ");
  for (const child of children.flat(2)) {
    if (child) node.append(child);
  }
  return node;
}

const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const STRING_OR_WORD = /("(?:[^"\\]|\\.)*"|[^\s"(),=[\]{}]+)/;

/** Shows control characters, and those that reorder text, as escapes. */
const printable = (text) => text.replace(UNPRINTABLE, (letter) => `\\u{${letter.codePointAt(0).toString(16)}}`);

/** A value or a path. Each string and name is isolated, or neighbours that run from right to left would swap places. */
function code(text, toLink = () => null) {
  const isolated = (part) => (RIGHT_TO_LEFT.test(part) ? element("bdi", part) : part);
  const inOrder = (word) =>
    word.startsWith('"') && word.length > 1
      ? ['"', isolated(word.slice(1, -1)), word.at(-1)]
      : word.split(/([./:])/).map(isolated);
  return printable(text).split(STRING_OR_WORD).flatMap((word) =>
    toLink(word) ?? (RIGHT_TO_LEFT.test(word) ? inOrder(word) : word),
  );
}

const link = (place, ...children) => Object.assign(element("a", ...children), { href: hashOf(place) });

const numberFormat = new Intl.NumberFormat("en");
const formatCount = (count) => numberFormat.format(count);
const countOf = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;

function formatBytes(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

function painted(spec, type) {
  const node = element(spec);
  node.style.background = type.colour ?? "#9aa3b5";
  return node;
}

const dot = (type) => painted("span.dot", type);
const classLink = (type) => link({ view: "classes", path: type.path }, type.name);
const separator = (depth) => ["", ".", ":"][depth] ?? ".";

function objectLink(entry, label = [dot(entry.type), code(shortName(entry))]) {
  return Object.assign(link({ view: "objects", path: entry.path, ...place.filter }, label), { title: entry.path });
}

/** Parts have the same name in each of their outers. */
function shortName(entry) {
  return entry.depth > 1 ? entry.outerName + separator(entry.depth) + entry.name : entry.name;
}

function joined(nodes, between) {
  return nodes.flatMap((node, index) => (index ? [between, node] : [node]));
}

function card(title, note, ...children) {
  return element("section", element("h3", title, element("span.muted", note)), ...children);
}

/** Gives `parent` these children, but keeps each one that is equal already: a click on a replaced element is lost. */
function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) patch(old, child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function patch(old, fresh) {
  const hasOnlyElements = (node) => node.children.length > 0 && node.children.length === node.childNodes.length;
  const isSameShell = old.cloneNode().isEqualNode(fresh.cloneNode());
  if (isSameShell && hasOnlyElements(old) && hasOnlyElements(fresh)) update(old, [...fresh.children]);
  else old.replaceWith(fresh);
}

/** A table that starts short and grows on request, since one object may have 100,000 references. */
function longTable(items, toRow, ifEmpty) {
  if (!items.length) return [element("p.muted", ifEmpty)];
  const [table, more] = [element("table"), element("button")];
  const grow = (count) => {
    table.append(...items.slice(table.rows.length, table.rows.length + count).map(toRow));
    more.textContent = `Show more (${formatCount(items.length - table.rows.length)} left)`;
    more.hidden = table.rows.length === items.length;
  };
  more.onclick = () => grow(500);
  grow(50);
  return [table, more];
}
