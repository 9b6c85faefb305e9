// The outer tree and the results of a search. Only the rows in sight are in the document, or asked of the source.

const ROW_HEIGHT = 26;
// Browsers cap the height of an element, so a longer list scrolls faster than it moves.
const MAX_HEIGHT = 15_000_000;
const MAX_INDENT = 12;

const tree = {
  /** For the key of each outer, and `null` for the top, the keys of its inner objects that are open. */
  open: new Map(),
  /** The rows, as runs of neighbours in a listing: `{ listing, outer, from, to, row }`. */
  runs: [],
  length: 0,
  isFiltered: false,
  /** The keys of the selected object and of its outers, the outermost first. */
  selected: [],
  /** What waits for the source's answer: a row to select, and a scroll to the selection. */
  wantedRow: undefined,
  wantsBestMatch: false,
  mustReveal: false,
};

const isOpen = (outer, key) => tree.open.get(outer)?.has(key) ?? false;

function setOpen(outer, key, opens) {
  if (!tree.open.has(outer)) tree.open.set(outer, new Set());
  tree.open.get(outer)[opens ? "add" : "delete"](key);
}

function openRuns() {
  const branch = (outer) => {
    const listing = source.inside(outer);
    const open = [...(tree.open.get(outer) ?? [])].map((key) => ({ key, at: listing.positionOf(key) }));
    return { listing, outer, from: 0, open: open.filter(({ at }) => at >= 0).sort((a, b) => b.at - a.at) };
  };
  const [runs, pending] = [[], [branch(null)]];
  while (pending.length) {
    const top = pending.at(-1);
    const next = top.open.pop();
    runs.push({ listing: top.listing, outer: top.outer, from: top.from, to: next ? next.at + 1 : top.listing.total ?? 0 });
    top.from = runs.at(-1).to;
    if (next) pending.push(branch(next.key));
    else pending.pop();
  }
  return runs;
}

function entryAt(row) {
  const run = tree.runs.findLast((run) => run.row <= row);
  return row < tree.length ? run?.listing.at(run.from + row - run.row) : undefined;
}

/** -1 if its listing lacks it, and nothing if that is closed or the source has yet to say. */
function selectedRow() {
  const [key, outer] = [tree.selected.at(-1), tree.selected.at(-2) ?? null];
  const runs = tree.runs.filter((run) => tree.isFiltered || run.outer === outer);
  if (key === undefined) return -1;
  if (!runs.length) return undefined;
  const position = runs[0].listing.positionOf(key);
  if (!(position >= 0)) return position;
  const run = runs.find((run) => position < run.to) ?? runs.at(-1);
  return run.row + position - run.from;
}

function refreshTree() {
  if (place.view !== "objects") return;
  tree.isFiltered = FILTERS.some((key) => place.filter[key]?.trim());
  const found = tree.isFiltered && source.matching(place.filter);
  tree.runs = (found ? [{ listing: found, from: 0, to: found.total ?? 0 }] : openRuns()).filter((run) => run.to > run.from);
  tree.length = tree.runs.reduce((row, run) => (run.row = row) + run.to - run.from, 0);

  const all = countOf(source.objectCount, "object");
  const isWhole = !found || (found.total !== undefined && !found.isPartial);
  const isKnown = isWhole || (found.total > 0 && (found.hasExact || !tree.wantsBestMatch));
  const count = found ? `${formatCount(tree.length)} of ${all}` : all;
  byId("status").textContent = isWhole ? count : `Searching… ${formatCount(tree.length)} so far`;
  byId("nothing").hidden = !found || !isWhole || found.total > 0;
  byId("rows").style.height = `${Math.min(tree.length * ROW_HEIGHT, MAX_HEIGHT)}px`;
  if (isKnown && tree.wantedRow !== undefined && selectRow(tree.wantedRow)) return;
  if (tree.mustReveal) scrollToSelection();
  drawRows();
}

/** Gives false if there is no such row, or the source has yet to say what is in it. */
function selectRow(wanted) {
  const row = Math.max(0, Math.min(wanted, tree.length - 1));
  const entry = entryAt(row);
  tree.wantedRow = entry || !tree.length ? undefined : row;
  tree.wantsBestMatch = false;
  if (entry) amend({ path: entry.path });
  else scrollToRow(row);
  return Boolean(entry);
}

/** How many pixels the list moves for each that is scrolled. */
function scrollSpeed() {
  const [height, inSight] = [tree.length * ROW_HEIGHT, byId("tree").clientHeight];
  return height > MAX_HEIGHT ? (height - inSight) / (MAX_HEIGHT - inSight) : 1;
}

function scrollToSelection() {
  const row = selectedRow();
  tree.mustReveal = row === undefined;
  if (row >= 0) scrollToRow(row);
}

function scrollToRow(row) {
  const [pane, speed, top] = [byId("tree"), scrollSpeed(), row * ROW_HEIGHT];
  const [lowest, highest] = [(top + ROW_HEIGHT - pane.clientHeight) / speed, top / speed];
  const isNear = pane.scrollTop > lowest - 2 * ROW_HEIGHT && pane.scrollTop < highest + 2 * ROW_HEIGHT;
  pane.scrollTop = isNear ? Math.min(Math.max(pane.scrollTop, lowest), highest) : (lowest + highest) / 2;
}

function drawRows() {
  const { scrollTop, clientHeight } = byId("tree");
  const offset = scrollTop * scrollSpeed();
  const first = Math.max(0, Math.floor(offset / ROW_HEIGHT) - 8);
  const end = Math.min(tree.length, Math.ceil((offset + clientHeight) / ROW_HEIGHT) + 8);
  update(byId("rows"), Array.from({ length: Math.max(0, end - first) }, (_, index) => {
    const entry = entryAt(first + index);
    const row = entry ? treeRow(entry) : element("div.row.waiting");
    row.dataset.row = first + index;
    row.style.top = `${(first + index) * ROW_HEIGHT - offset + scrollTop}px`;
    return row;
  }));
}

function treeRow(entry) {
  const row = objectLink(entry, [
    element("span.twisty"),
    dot(entry.type),
    element("span.name", code(tree.isFiltered ? shortName(entry) : entry.name)),
    entry.innerCount > 0 && element("span.inside", formatCount(entry.innerCount)),
    entry.isOrdinary && entry.isRoot && element("span.badge.root", "root"),
    entry.isUnreachable && element("span.badge.lost", "unreachable"),
    element("span.aside", entry.type.name),
  ]);
  Object.assign(row, { className: entry.isOrdinary ? "row" : "row faint", role: "treeitem", tabIndex: -1, draggable: false });
  row.setAttribute("aria-selected", entry.key === tree.selected.at(-1));
  if (tree.isFiltered) return row;
  row.style.paddingLeft = `${4 + Math.min(entry.depth, MAX_INDENT) * 16}px`;
  row.setAttribute("aria-level", entry.depth + 1);
  if (entry.hasInner) row.setAttribute("aria-expanded", isOpen(entry.outerKey, entry.key));
  return row;
}

/** Marks the object whose outers and own key these are, opens the outers, and scrolls to it. */
function reveal(keys) {
  keys.slice(0, -1).forEach((key, depth) => setOpen(keys[depth - 1] ?? null, key, true));
  Object.assign(tree, { selected: keys, mustReveal: true });
  refreshTree();
}

function toggle(outer, key, opens) {
  setOpen(outer, key, opens);
  refreshTree();
}

function onTreeKey(event) {
  const [key, outer] = [tree.selected.at(-1), tree.selected.at(-2) ?? null];
  const pageLength = Math.floor(byId("tree").clientHeight / ROW_HEIGHT);
  const move = (rows) => selectRow((tree.wantedRow ?? selectedRow() ?? -1) + rows);
  const closes = !tree.isFiltered && isOpen(outer, key);
  const actions = {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    PageDown: () => move(pageLength),
    PageUp: () => move(-pageLength),
    Home: () => selectRow(0),
    End: () => selectRow(tree.length),
    ArrowRight: () => entryAt(selectedRow())?.hasInner && toggle(outer, key, true),
    ArrowLeft: () => (closes ? toggle(outer, key, false) : outer && amend({ path: source.pathOf(outer) })),
  };
  if (event.altKey || !actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

function onTreeClick(event) {
  // Rows are replaced as the list moves, so the list keeps the focus.
  byId("tree").focus();
  tree.wantedRow = undefined;
  const entry = event.target.matches("[aria-expanded] > .twisty") && entryAt(Number(event.target.parentNode.dataset.row));
  if (!entry) return;
  event.preventDefault();
  tree.mustReveal = false;
  toggle(entry.outerKey, entry.key, !isOpen(entry.outerKey, entry.key));
}

/** Brings the search box and the menus in line with the address and the classes. */
function drawFilters() {
  const { search = "", class: base, only, state = "" } = place.filter;
  const option = (label, value) => Object.assign(element("option", label), { value });
  const menu = (id, options, value) => {
    if (document.activeElement !== byId(id) || byId(id).value !== value) update(byId(id), options);
    byId(id).value = value;
  };
  const listed = [...classes.values()].filter((type) => type.total > 0 || type.path === base);
  const exact = only && classOf(only);
  menu("class-filter", [
    option("All classes", ""),
    ...(exact ? [option(`Only ${exact.name} (${formatCount(exact.count)})`, "only")] : []),
    ...listed.map((type) => option(`${type.name} (${formatCount(type.total)})`, type.path)),
  ], exact ? "only" : base ?? "");
  menu("state-filter", [option("Any state", ""), ...source.states.map(({ label, key }) => option(label, key))], state);
  if (byId("search").value !== search) byId("search").value = search;
}

function startTree() {
  document.querySelector(".filters").oninput = () => {
    const [search, chosen, state] = ["search", "class-filter", "state-filter"].map((id) => byId(id).value);
    byId("tree").scrollTop = 0;
    tree.wantedRow = undefined;
    amend({ filter: { search, state, ...(chosen === "only" ? { only: place.filter.only } : { class: chosen }) } });
  };
  byId("search").onkeydown = (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (!byId("nothing").hidden) return;
    writeAddress();
    history.pushState(null, "", presentHash());
    Object.assign(tree, { wantedRow: 0, wantsBestMatch: event.key === "Enter" });
    byId("tree").focus();
    refreshTree();
  };
  byId("tree").onclick = onTreeClick;
  byId("tree").onwheel = () => void (tree.mustReveal = false);
  byId("tree").onscroll = window.onresize = drawRows;
  byId("tree").onkeydown = onTreeKey;
}
