// The outer tree and the results of a search. Only the rows in sight are in the document.

const ROW_HEIGHT = 26;
// Browsers cap the height of an element, so a longer list scrolls faster than it moves.
const MAX_HEIGHT = 15_000_000;
const MAX_INDENT = 12;

const STATES = [
  { label: "Roots", test: (object) => object.root !== undefined && object.origin === Origin.ordinary },
  { label: "Unreachable", test: isUnreachable },
  { label: "With overrides", test: (object) => object.overrides.length > 0 },
];

const tree = { rows: [], isFiltered: false, selected: undefined };

function openRows() {
  const [rows, pending] = [[], packages.toReversed()];
  while (pending.length) {
    const object = pending.pop();
    rows.push(object);
    for (let index = object.isOpen && object.inner ? object.inner.length : 0; index > 0; index--) {
      pending.push(object.inner[index - 1]);
    }
  }
  return rows;
}

function refreshTree() {
  const query = byId("search").value.trim();
  const [base, state] = [classes[byId("class-filter").value], STATES[byId("state-filter").value]];
  tree.isFiltered = Boolean(query || base || state);
  tree.rows = tree.isFiltered ? search(query, base, state?.test ?? (() => true)) : openRows();
  const all = countOf(objects.length, "object");
  byId("status").textContent = tree.isFiltered ? `${formatCount(tree.rows.length)} of ${all}` : all;
  byId("rows").style.height = `${Math.min(tree.rows.length * ROW_HEIGHT, MAX_HEIGHT)}px`;
  drawRows();
}

/** How many pixels the list moves for each that is scrolled. */
function scrollSpeed() {
  const [height, inSight] = [tree.rows.length * ROW_HEIGHT, byId("tree").clientHeight];
  return height > MAX_HEIGHT ? (height - inSight) / (MAX_HEIGHT - inSight) : 1;
}

function drawRows() {
  const { scrollTop, clientHeight } = byId("tree");
  const offset = scrollTop * scrollSpeed();
  const first = Math.max(0, Math.floor(offset / ROW_HEIGHT) - 8);
  const rows = tree.rows.slice(first, Math.ceil((offset + clientHeight) / ROW_HEIGHT) + 8).map(treeRow);
  rows.forEach((row, index) => (row.style.top = `${(first + index) * ROW_HEIGHT - offset + scrollTop}px`));
  byId("rows").replaceChildren(...rows);
}

function treeRow(object) {
  const [twisty, isOrdinary] = [element("span.twisty"), object.origin === Origin.ordinary];
  const row = objectLink(object, [
    twisty,
    dot(object.type),
    element("span.name", tree.isFiltered ? shortName(object) : object.name),
    object.inner && element("span.inside", formatCount(object.inner.length)),
    isOrdinary && object.root !== undefined && element("span.badge.root", "root"),
    isUnreachable(object) && element("span.badge.lost", "unreachable"),
    element("span.aside", object.type.name),
  ]);
  Object.assign(row, { className: isOrdinary ? "row" : "row faint", role: "treeitem", tabIndex: -1 });
  row.setAttribute("aria-selected", object === tree.selected);
  if (!tree.isFiltered) {
    row.style.paddingLeft = `${4 + Math.min(object.depth, MAX_INDENT) * 16}px`;
    row.setAttribute("aria-level", object.depth + 1);
  }
  if (!tree.isFiltered && object.inner) {
    row.setAttribute("aria-expanded", object.isOpen);
    twisty.onclick = (event) => {
      event.preventDefault();
      setOpen(object, !object.isOpen);
    };
  }
  return row;
}

function setOpen(object, isOpen) {
  object.isOpen = isOpen;
  refreshTree();
}

/** Marks the object, opens its outers, and scrolls to it. */
function reveal(object) {
  tree.selected = object;
  for (let outer = object?.outer; outer; outer = outer.outer) outer.isOpen = true;
  refreshTree();
  const [pane, speed, top] = [byId("tree"), scrollSpeed(), tree.rows.indexOf(object) * ROW_HEIGHT];
  const [lowest, highest] = [(top + ROW_HEIGHT - pane.clientHeight) / speed, top / speed];
  if (top < 0) return;
  const isNear = pane.scrollTop > lowest - 2 * ROW_HEIGHT && pane.scrollTop < highest + 2 * ROW_HEIGHT;
  pane.scrollTop = isNear ? Math.min(Math.max(pane.scrollTop, lowest), highest) : (lowest + highest) / 2;
  drawRows();
}

function onTreeKey(event) {
  const { rows, selected } = tree;
  const go = (object) => object && location.replace(`#objects/${object.id}`);
  const actions = {
    ArrowDown: () => go(rows[rows.indexOf(selected) + 1]),
    ArrowUp: () => go(rows[rows.indexOf(selected) - 1]),
    ArrowRight: () => selected && setOpen(selected, true),
    ArrowLeft: () => (selected?.isOpen && selected.inner ? setOpen(selected, false) : go(selected?.outer)),
  };
  if (event.altKey || !actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

function showOnly(type) {
  byId("search").value = byId("state-filter").value = "";
  byId("class-filter").value = type.id;
  byId("tree").scrollTop = 0;
}

function startTree() {
  for (const type of classes.filter((type) => type.total > 0)) {
    byId("class-filter").add(new Option(`${type.name} (${formatCount(type.total)})`, type.id));
  }
  STATES.forEach(({ label, test }, index) => {
    const count = objects.filter(test).length;
    if (count) byId("state-filter").add(new Option(`${label} (${formatCount(count)})`, index));
  });
  packages.forEach((object) => (object.isOpen = object.origin === Origin.ordinary && object.inner?.length <= 30));
  if (packages.length) packages[0].isOpen = true;

  document.querySelector(".filters").oninput = () => {
    byId("tree").scrollTop = 0;
    reveal(tree.selected);
  };
  byId("search").onkeydown = (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key) || !tree.rows.length) return;
    event.preventDefault();
    location.hash = `objects/${tree.rows[0].id}`;
    byId("tree").focus();
  };
  // Rows are replaced as the list moves, so the list keeps the focus.
  byId("tree").onclick = () => byId("tree").focus();
  byId("tree").onscroll = window.onresize = drawRows;
  byId("tree").onkeydown = onTreeKey;
}
