// The header, and the choice of view. The scripts after this one give `start` a source of objects, which has:
//
//   subject, isFile, objectCount, memoryNote
//   states              `{ key, label }` for each entry of the state menu
//   totals()            `[value, label]` pairs for the header
//   inside(key)         the listing of an outer's inner objects, or for `null` of the packages
//   matching(filter)    the listing of a search, exact matches first
//   keysOf(path)        the keys of an object's outers and its own; for "" of the one that an address without a path shows
//   pathOf(key)
//   showObject(path)    fills the element `object`
//   describe(type)      a class's `{ docs, properties }`, or a promise of them
//
// A listing has `total`, `at(position)` and `positionOf(key)`, which is -1 for a stranger. Each gives `undefined` while
// the answer is on its way, and the source calls `refreshTree` when that has come. One that is still growing has
// `isPartial`, and `hasExact` once it has an exact match. An entry of a listing has `key`, `outerKey`, `path`, `name`,
// `outerName`, `depth`, `type`, `hasInner`, `isOrdinary` and `isRoot`, and where known `innerCount` and `isUnreachable`.

let source;

const VIEWS = {
  objects(path) {
    byId("tab-objects").href = presentHash();
    drawFilters();
    const keys = source.keysOf(path);
    reveal(keys);
    showSoon(path || (keys.length ? source.pathOf(keys.at(-1)) : ""));
  },
  classes: showClass,
  memory: (order) => showChart(order === "/count" ? "count" : "bytes"),
};

let showTimer;

/** A held key selects faster than a large object can be drawn, so only the last is. */
function showSoon(path) {
  clearTimeout(showTimer);
  showTimer = setTimeout(() => source.showObject(path));
}

function route() {
  for (const name of Object.keys(VIEWS)) {
    byId(`view-${name}`).hidden = name !== place.view;
    byId(`tab-${name}`).setAttribute("aria-current", name === place.view ? "page" : "false");
  }
  VIEWS[place.view](place.path);
}

function drawHeader() {
  byId("subject").textContent = source.subject;
  document.title = `uobject ${source.subject}`;
  update(byId("totals"), source.totals().map(([value, label]) => element("span", element("b", value), ` ${label}`)));
  const bytes = bytesOfAllClasses();
  update(byId("strip"), largestFirst.filter((type) => type.bytes > bytes / 1000).map((type) => {
    const share = Object.assign(painted("div", type), { title: `${type.name}: ${formatBytes(type.bytes)}` });
    share.style.flex = type.bytes;
    return share;
  }));
}

const bytesOfAllClasses = () => largestFirst.reduce((sum, type) => sum + type.bytes, 0);

function start(given) {
  source = given;
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea") || place.view !== "objects") return;
    event.preventDefault();
    byId("search").focus();
  });
  drawHeader();
  startTree();
  startAddress();
}
