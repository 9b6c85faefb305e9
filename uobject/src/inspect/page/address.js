// The address, which says all that is shown: `#objects/Game/Crypt.Hero?search=he`. It holds paths and never positions,
// so it leads to the same object in a later page.

const FILTERS = ["search", "class", "only", "state"];
// Browsers ignore a page that changes its address too often, as it would while an arrow key is held.
const ADDRESS_DELAY = 200;

/** What is shown. The address may lag behind it. */
let place = { view: "objects", path: "", filter: {} };
let addressTimer;

function hashOf({ view, path = "", ...filter }) {
  const encode = (text) => encodeURIComponent(text.toWellFormed()).replaceAll("%2F", "/").replaceAll("%3A", ":");
  const pairs = FILTERS.filter((key) => filter[key]).map((key) => `${key}=${encode(filter[key])}`);
  const detail = path && !path.startsWith("/") ? `=${path}` : path;
  return `#${view}${encode(detail).replace(/^%3D/, "=")}${pairs.length ? "?" : ""}${pairs.join("&")}`;
}

function placeOf(hash) {
  const [, view, detail, query] = hash.match(/^#?([a-z]*)=?([^?]*)\??(.*)$/s);
  const filter = Object.fromEntries([...new URLSearchParams(query)].filter(([key]) => FILTERS.includes(key)));
  const path = new URLSearchParams(`path=${detail.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("path");
  return { view: Object.hasOwn(VIEWS, view) ? view : "objects", path, filter };
}

const presentHash = () => hashOf({ view: place.view, path: place.path, ...place.filter });

function writeAddress() {
  if (!addressTimer) return;
  addressTimer = clearTimeout(addressTimer);
  history.replaceState(null, "", presentHash());
}

/** Shows another place, from which the back button returns. */
function visit(hash) {
  writeAddress();
  if (hash !== location.hash) history.pushState(null, "", hash);
  place = placeOf(hash);
  route();
}

/** Changes the present place. */
function amend(change) {
  place = { ...place, ...change };
  addressTimer ??= setTimeout(writeAddress, ADDRESS_DELAY);
  route();
}

function readAddress() {
  addressTimer = clearTimeout(addressTimer);
  place = placeOf(location.hash);
  route();
}

function startAddress() {
  window.onpopstate = readAddress;
  document.addEventListener("click", (event) => {
    const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!hash || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(hash);
  });
  readAddress();
}
