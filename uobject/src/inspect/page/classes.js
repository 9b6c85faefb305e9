// The class tree, and the chart of count and memory by class.

function objectsLink(type, ...label) {
  return Object.assign(link("objects", ...label), { onclick: () => showOnly(type) });
}

function classRows(type, depth, selected) {
  const row = link(
    `classes/${type.id}`,
    dot(type),
    element("span.name", type.name),
    element("span.aside", formatCount(type.total)),
  );
  row.className = type.total ? "row" : "row faint";
  row.style.paddingLeft = `${16 + depth * 18}px`;
  row.setAttribute("aria-selected", type === selected);
  return [row, ...type.subclasses.flatMap((subclass) => classRows(subclass, depth + 1, selected))];
}

function showClass(type) {
  const tops = classes.filter((top) => !top.parent);
  byId("class-tree").replaceChildren(element("div", tops.flatMap((top) => classRows(top, 0, type))));
  const properties = lineage(type).flatMap((owner) => owner.properties.map(([name, of]) => ({ name, of, owner })));
  const row = ({ name, of, owner }) =>
    element("tr", element("td.key", name), element("td.mono.muted", of), element("td.number", classLink(owner)));
  const withSubclasses = type.total > type.count ? `, and ${formatCount(type.total - type.count)} of subclasses` : "";
  const counts = `${countOf(type.count, "object")} in ${formatBytes(type.bytes)}${withSubclasses}`;
  byId("class").replaceChildren(element(
    "div",
    element("h2", type.name),
    element(
      "p.about.muted",
      element("span.mono", type.path),
      type.parent && element("span", "Derives from ", joined(lineage(type.parent).reverse().map(classLink), " ‹ ")),
    ),
    type.docs && element("p", type.docs),
    card("Objects", "", element("p", type.total ? objectsLink(type, counts) : "None.")),
    !isFile && card("Properties", formatCount(properties.length), longTable(properties, row, "None.")),
  ));
}

function showChart(order = "bytes") {
  const largest = (key) => largestFirst.reduce((most, type) => Math.max(most, type[key]), 1);
  const most = { count: largest("count"), bytes: largest("bytes") };
  const bar = (type, key) => {
    const filled = painted("div", type);
    filled.style.width = `${(100 * type[key]) / most[key]}%`;
    return element("td.bar", type[key] > 0 && filled);
  };
  const row = (type) => element(
    "tr",
    element("td.key", objectsLink(type, dot(type), type.name)),
    element("td.number", formatCount(type.count)),
    bar(type, "count"),
    element("td.number", formatBytes(type.bytes)),
    bar(type, "bytes"),
    !isFile && element("td.number.muted", formatBytes(type.slabBytes)),
  );
  const sorter = (key, label) => [element("th.number", key === order ? `${label} ↓` : link(`memory/${key}`, label)), element("th")];
  const heading = element(
    "tr",
    element("th", "Class"),
    sorter("count", "Objects"),
    sorter("bytes", isFile ? "Stored" : "Values"),
    !isFile && element("th.number", "Slabs"),
  );
  const note = isFile
    ? "The bytes that each class's values take in the binary format."
    : "Class default objects count too. Values are counted without what they own, such as the elements of a Vec. " +
      "Slabs are the memory reserved for them.";
  byId("chart").replaceChildren(
    element("h2", "Count and memory by class"),
    element("p.muted", note),
    element("section", element("table", heading, largestFirst.toSorted((a, b) => b[order] - a[order]).map(row))),
  );
}
