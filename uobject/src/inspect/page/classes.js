// The classes, their tree, and the chart of count and memory by class.

const PALETTE = ["#4c7cf3", "#ee8a3c", "#2eae7d", "#b063dd", "#e5577a", "#25aecb", "#d6ae24", "#7fa93c"];

/** By path. */
const classes = new Map();
const colours = new Map();
let largestFirst = [];

/** `rows` are `{ path, name, parent, count, bytes, slabBytes }`, with a path for the parent. */
function setClasses(rows) {
  classes.clear();
  for (const row of rows) classes.set(row.path, { ...row, subclasses: [], total: 0 });
  for (const type of classes.values()) {
    type.parent = classes.get(type.parent);
    type.parent?.subclasses.push(type);
  }
  for (const type of classes.values()) lineage(type).forEach((base) => (base.total += type.count));
  largestFirst = [...classes.values()].filter((type) => type.count > 0).sort((a, b) => b.bytes - a.bytes || b.count - a.count);
  // A class keeps its colour while the counts change.
  for (const type of largestFirst) {
    if (type.bytes > 0 && !colours.has(type.path)) colours.set(type.path, PALETTE[colours.size]);
  }
  for (const type of classes.values()) type.colour = colours.get(type.path);
}

/** A class that is not listed, or not yet, is known by its path alone. */
function classOf(path) {
  return classes.get(path) ?? { path, name: path.split(".").at(-1), count: 0, total: 0, bytes: 0, subclasses: [] };
}

/** A class and its bases, the root class first. */
function lineage(type) {
  const all = [];
  for (let base = type; base; base = base.parent) all.unshift(base);
  return all;
}

function classRows(type, depth, selected) {
  const label = [dot(type), element("span.name", type.name), element("span.aside", formatCount(type.total))];
  const row = link({ view: "classes", path: type.path }, label);
  row.className = type.total ? "row" : "row faint";
  row.style.paddingLeft = `${16 + depth * 18}px`;
  row.setAttribute("aria-selected", type === selected);
  return [row, ...type.subclasses.flatMap((subclass) => classRows(subclass, depth + 1, selected))];
}

async function showClass(path) {
  const type = path ? classes.get(path) : largestFirst[0] ?? [...classes.values()][0];
  const tops = [...classes.values()].filter((top) => !top.parent);
  update(byId("class-tree"), tops.flatMap((top) => classRows(top, 0, type)));
  if (!type) return update(byId("class"), [element("p.notice", path ? `There is no class ${path}.` : "There are no classes.")]);

  const { docs, properties } = await source.describe(type);
  if (place.path !== path) return;
  const row = ({ name, of, owner }) =>
    element("tr", element("td.key", name), element("td.mono.muted", of), element("td.number", classLink(classOf(owner))));
  const withSubclasses = type.total > type.count ? `, and ${formatCount(type.total - type.count)} of subclasses` : "";
  const counts = `${countOf(type.count, "object")} in ${formatBytes(type.bytes)}${withSubclasses}`;
  update(byId("class"), [element(
    "div",
    element("h2", type.name),
    element(
      "p.about.muted",
      element("span.mono", type.path),
      type.parent && element("span", "Derives from ", joined(lineage(type.parent).reverse().map(classLink), " ‹ ")),
    ),
    docs && element("p", docs),
    card("Objects", "", element("p", type.total ? link({ view: "objects", class: type.path }, counts) : "None.")),
    properties && card(
      "Properties",
      formatCount(properties.length),
      properties.length ? element("table.properties", properties.map(row)) : element("p.muted", "None."),
    ),
  )]);
}

function showChart(order) {
  const largest = (key) => largestFirst.reduce((most, type) => Math.max(most, type[key]), 1);
  const most = { count: largest("count"), bytes: largest("bytes") };
  const bar = (type, key) => {
    const filled = painted("div", type);
    filled.style.width = `${(100 * type[key]) / most[key]}%`;
    return element("td.bar", type[key] > 0 && filled);
  };
  const row = (type) => element(
    "tr",
    element("td.key", link({ view: "objects", only: type.path }, dot(type), type.name)),
    element("td.number", formatCount(type.count)),
    bar(type, "count"),
    element("td.number", formatBytes(type.bytes)),
    bar(type, "bytes"),
    !source.isFile && element("td.number.muted", formatBytes(type.slabBytes)),
  );
  const sorter = (key, label) => [
    element("th.number", key === order ? `${label} ↓` : link({ view: "memory", path: `/${key}` }, label)),
    element("th.bar"),
  ];
  const heading = element(
    "tr",
    element("th", "Class"),
    sorter("count", "Objects"),
    sorter("bytes", source.isFile ? "Stored" : "Values"),
    !source.isFile && element("th.number", "Slabs"),
  );
  update(byId("chart"), [
    element("h2", "Count and memory by class"),
    element("p.muted", source.memoryNote),
    element("section", element("table", heading, largestFirst.toSorted((a, b) => b[order] - a[order]).map(row))),
  ]);
}
