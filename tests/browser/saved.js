// Uses a saved page, with the network off.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { listed, packagePage, pick, repository, shows, textsOf, withPage, worldPage } from "./support.js";

const world = worldPage(40);
const large = worldPage(50_000);
const vault = packagePage(join(repository, "tests/browser/vault.json"));

const pageTest = (title, url, body) => test(title, (context) => withPage(url, (page) => body(page, context)));

pageTest("the tree opens and closes, by mouse and by keys", world, async (page) => {
  assert.deepEqual((await listed(page)).slice(0, 3), ["/Game/Crypt", "World", "Hero"]);
  await page.locator(".row", { hasText: "Hero" }).locator(".twisty").click();
  assert.equal((await listed(page))[3], "sprite");
  await pick(page, "Hero");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowDown");
  await shows(page, "ThroneRoom");
});

pageTest("search finds by name, class, path and state", world, async (page) => {
  for (const [query, names] of [
    ["KING", ["GoblinKing"]],
    ["item sw", ["Sword"]],
    ["/game/crypt.guard_1:", ["Guard_1:sprite"]],
    ["nothing", []],
  ]) {
    await page.fill("#search", query);
    assert.deepEqual(await listed(page), names);
  }
  await page.fill("#search", "_39");
  await page.selectOption("#class-filter", { label: "Enemy (47)" });
  assert.deepEqual(await listed(page), ["Cave:Bat_39"]);
  await page.fill("#search", "");
  await page.selectOption("#class-filter", "");
  await page.selectOption("#state-filter", { label: "Unreachable (1)" });
  assert.deepEqual(await listed(page), ["BrokenShield"]);
  await pick(page, "BrokenShield");
  assert.match(await page.textContent("#object"), /The next full collection frees this object/);
});

pageTest("an object shows its overrides, its references and its path from a root", world, async (page) => {
  await pick(page, "GoblinKing");
  assert.deepEqual(await textsOf(page, "tr.overridden .key"), ["health", "stats", "loot"]);
  assert.deepEqual(await textsOf(page, ".chain a"), ["World", "ThroneRoom", "GoblinKing"]);
  assert.deepEqual(await textsOf(page, ".chain .mono"), ["rooms[1] →", "actors[0] →"]);
  assert.match(await page.textContent("#references-in"), /Hero weaklocked_on/);

  await page.locator("td.value a", { hasText: "Crown" }).click();
  await shows(page, "Crown");
  await page.locator("#references-in a").click();
  await shows(page, "GoblinKing");
  await page.goBack();
  await shows(page, "Crown");
});

pageTest("the class tree nests, and the chart leads to a class's objects", world, async (page) => {
  await page.click("#tab-classes");
  await page.locator("#class-tree .name").getByText("Enemy").click();
  await page.getByText("An actor that hunts the player.").waitFor();
  const left = async (name) => (await page.locator("#class-tree .name").getByText(name, { exact: true }).boundingBox()).x;
  assert.ok((await left("Actor")) < (await left("Enemy")) && (await left("Enemy")) < (await left("Bat")));

  await page.click("#tab-memory");
  const bats = page.locator("#chart tr").nth(1);
  assert.match(await bats.textContent(), /^Bat41\d/);
  await bats.locator("a").click();
  await page.locator("#status", { hasText: "41 of" }).waitFor();
});

pageTest("a package's names and strings stay text", vault, async (page) => {
  await pick(page, "Chest");
  assert.equal((await textsOf(page, "td.value"))[0], String.raw`"</script><!--<img src=x onerror=alert(1)> &lt; \u202e"`);
  assert.deepEqual(await textsOf(page, "td.value a"), ["<marquee>", "/Game/Town.Smith"]);
  await pick(page, "<marquee>");
  assert.equal(await page.locator("img, marquee").count(), 0);
  for (const [tab, view] of [["#tab-classes", "#class h2"], ["#tab-memory", "#chart h2"]]) {
    await page.click(tab);
    await page.locator(view).waitFor();
  }
});

pageTest("100,000 objects need only the rows in sight", large, async (page, context) => {
  const opened = await page.evaluate(() => performance.getEntriesByType("navigation")[0].domComplete);
  const keys = await page.evaluate(() =>
    ["b", "ba", "bat", "bat_", "bat_4", "bat_49"].map((value) => {
      const start = performance.now();
      Object.assign(document.getElementById("search"), { value }).dispatchEvent(new Event("input", { bubbles: true }));
      document.body.getBoundingClientRect();
      return Math.round(performance.now() - start);
    }),
  );
  context.diagnostic(`opened in ${Math.round(opened)} ms; each key of a search took ${keys.join(", ")} ms`);
  assert.match(await page.textContent("#status"), /^1,111 of 100,0\d\d objects$/);

  await page.fill("#search", "bat_49999");
  await page.keyboard.press("Enter");
  await shows(page, "Bat_49999");
  await page.fill("#search", "");
  assert.equal(await page.textContent("#tree [aria-selected=true] .name"), "Bat_49999");
  await page.locator(".chain a").getByText("Cave", { exact: true }).click();
  await shows(page, "Cave");
  await page.locator("#references-out button").click();
  assert.equal(await page.locator("#references-out tr").count(), 550);
  assert.ok((await page.locator("*").count()) < 5000);
});
