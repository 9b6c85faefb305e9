// The header, and the address, which says what is shown so that the back button works.

const VIEWS = {
  objects(id) {
    const object = objects[Number(id)] ?? tree.selected ?? objects[0];
    reveal(object);
    if (object) showObject(object);
  },
  classes: (id) => showClass(classes[Number(id)] ?? largestFirst[0] ?? classes[0]),
  memory: (order) => showChart(order === "count" ? "count" : "bytes"),
};

function route() {
  const [asked, detail] = location.hash.slice(1).split("/");
  const view = Object.hasOwn(VIEWS, asked) ? asked : "objects";
  for (const name of Object.keys(VIEWS)) {
    byId(`view-${name}`).hidden = name !== view;
    byId(`tab-${name}`).setAttribute("aria-current", name === view ? "page" : "false");
  }
  VIEWS[view](detail);
}

function startHeader() {
  byId("subject").textContent = isFile ? texts[data.package] : "inspector";
  document.title = `uobject ${byId("subject").textContent}`;
  const total = (value, label) => element("span", element("b", value), ` ${label}`);
  const bytes = classes.reduce((sum, type) => sum + type.bytes, 0);
  byId("totals").append(
    total(formatCount(objects.length), "objects"),
    total(formatCount(classes.length), "classes"),
    total(formatBytes(bytes), "of values"),
  );
  if (!isFile) byId("totals").append(total(formatCount(objects.filter(isUnreachable).length), "unreachable"));
  for (const type of largestFirst.filter((type) => type.bytes > bytes / 1000)) {
    const share = Object.assign(painted("div", type), { title: `${type.name}: ${formatBytes(type.bytes)}` });
    share.style.flex = type.bytes;
    byId("strip").append(share);
  }
}

document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === byId("search") || byId("view-objects").hidden) return;
  event.preventDefault();
  byId("search").focus();
};
window.onhashchange = route;
startHeader();
startTree();
route();
