// Small pieces of the page. Strings only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);

/** `spec` is a tag name with classes, such as `td.key.mono`. Children that are false or missing are left out. */
function element(spec, ...children) {
  const [tag, ...names] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...names);
  for (const child of children.flat()) {
    if (child) node.append(child);
  }
  return node;
}

function link(hash, ...children) {
  return Object.assign(element("a", ...children), { href: `#${hash}` });
}

const numberFormat = new Intl.NumberFormat("en");
const formatCount = (count) => numberFormat.format(count);
const countOf = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;

function formatBytes(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

const PALETTE = ["#4c7cf3", "#ee8a3c", "#2eae7d", "#b063dd", "#e5577a", "#25aecb", "#d6ae24", "#7fa93c"];
const largestFirst = classes.filter((type) => type.count > 0).sort((a, b) => b.bytes - a.bytes || b.count - a.count);
largestFirst.forEach((type, rank) => (type.colour = type.bytes > 0 && PALETTE[rank]));

function painted(spec, type) {
  const node = element(spec);
  node.style.background = type.colour || "#9aa3b5";
  return node;
}

const dot = (type) => painted("span.dot", type);
const classLink = (type) => link(`classes/${type.id}`, type.name);

function objectLink(object, label = [dot(object.type), shortName(object)]) {
  return Object.assign(link(`objects/${object.id}`, label), { title: pathOf(object) });
}

/** Parts have the same name in each of their outers. */
function shortName(object) {
  return object.depth > 1 ? object.outer.name + separator(object) + object.name : object.name;
}

function joined(nodes, between) {
  return nodes.flatMap((node, index) => (index ? [between, node] : [node]));
}

function card(title, note, ...children) {
  return element("section", element("h3", title, element("span.muted", note)), ...children);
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
