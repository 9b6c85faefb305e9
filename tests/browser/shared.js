// What a saved page and a live one must both do, tried on the same world.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";

import { listed, packagePage, pick, runWorld, scratch, shows, textsOf, until, uobject, withPage } from "./support.js";

const HEBREW = ["אבג", "דהו", "זחט"];
const MARKUP = "</script><img src=x onerror=alert(1)>";
const [htmlFile, packageFile] = [join(scratch, "shared.html"), join(scratch, "Crypt.json")];

describe("both kinds of page", () => {
  let world;
  const set = (name, property, value) => world.ask("set", { object: `/Game/Crypt.${name}`, property, value });
  const regenerate = () => world.ask("console", { line: `html "${htmlFile}"` });

  before(async () => {
    world = await runWorld("--sparks", "200");
    await world.ask("pause");
    await world.ask("save", { object: "/Game/Crypt", file: packageFile });
    await set("Guard_1", "taunts", `(${HEBREW.join(",")})`);
    await set("Guard_1", "nickname", MARKUP);
    await world.ask("create", { outer: "/Game/Crypt", class: "Spark", name: "<marquee>" });
    await set("Guard_2", "taunts", `(${Array(20_000).fill("x".repeat(28)).join(",")})`);
    await regenerate();
  });
  after(() => world.stop());

  function onBoth(title, body, viewport) {
    test(`saved: ${title}`, () => withPage(pathToFileURL(htmlFile).href, (page) => body(page, false), viewport));
    test(`live: ${title}`, () => withPage(world.address, (page) => body(page, true), viewport));
  }

  async function find(page, search, name = search) {
    await page.fill("#search", search);
    await page.keyboard.press("Enter");
    await shows(page, name);
  }

  onBoth("Back returns to the opening view", async (page) => {
    await shows(page, "/Game/Crypt");
    await page.locator("#references-in a", { hasText: "Hero" }).click();
    await shows(page, "Hero");
    await page.goBack();
    await shows(page, "/Game/Crypt");
  });

  onBoth("a search finds a name as it is shown, an exact one first, or says that there is none", async (page) => {
    await find(page, "goblin", "Goblin");
    await find(page, "Spark_1");
    await find(page, "GoblinKing:sprite", "sprite");
    await until(() => listed(page), ["GoblinKing:sprite"]);
    await page.fill("#search", "/Game/Pre");
    await until(async () => (await listed(page)).sort(), ["/Game/Prefabs", "Goblin", "Goblin:sprite"]);
    assert.equal(await page.isVisible("#nothing"), false);
    await page.fill("#search", "dragon");
    await page.getByText("Nothing found.").waitFor();
  });

  onBoth("a row of Memory opens just that class's objects, at an address of their own", async (page) => {
    await page.click("#tab-memory");
    await page.locator("#chart a").getByText("Actor", { exact: true }).click();
    const instances = async () => (await listed(page)).filter((name) => !name.startsWith("Default__"));
    await until(instances, ["Hero"]);
    assert.match(page.url(), /#objects\?only=.*Actor$/);
    await page.reload();
    await until(instances, ["Hero"]);
    await page.goBack();
    await page.locator("#chart h2").waitFor();
  });

  onBoth("an address leads to the same object after others have come", async (page, isLive) => {
    await pick(page, "Guard_1");
    await world.ask("create", { outer: "/Game/Crypt.Hero", class: "Spark" });
    if (!isLive) await regenerate();
    await page.reload();
    await shows(page, "Guard_1");
    await until(() => textsOf(page, "#tree [aria-selected=true] .name"), ["Guard_1"]);
  });

  onBoth("bytes count the elements of a large Vec", async (page) => {
    // Each element is a `String` of 24 bytes and its 28 letters.
    await find(page, "Guard_2");
    assert.match(await page.textContent(".bytes"), /^101[56]\.\d KiB$/);
    await page.click("#tab-memory");
    await until(() => page.locator("#chart tr").nth(1).textContent(), /^Enemy\d101[67]\.\d KiB/);
  });

  onBoth("right-to-left strings stand in order, and markup stays text", async (page, isLive) => {
    await pick(page, "Guard_1");
    if (isLive) {
      await page.click("#open-console");
      await page.fill("#line", "dump Guard_1");
      await page.keyboard.press("Enter");
    }
    const where = page.locator(isLive ? "#output" : "#object");
    const lefts = await Promise.all(HEBREW.map(async (word) => (await where.getByText(word, { exact: true }).boundingBox()).x));
    assert.ok(lefts[0] < lefts[1] && lefts[1] < lefts[2], String(lefts));
    assert.ok((await where.textContent()).includes(MARKUP));
    await pick(page, "<marquee>");
    assert.equal(await page.locator("img, marquee").count(), 0);
  });

  onBoth("every press of a held arrow key counts", async (page) => {
    await find(page, "Spark_0");
    await page.fill("#search", "");
    await until(() => textsOf(page, "#tree [aria-selected=true] .name"), ["Spark_0"]);
    // A key repeats faster than the driver can press it.
    await page.locator("#tree").evaluate(async (tree) => {
      for (let press = 0; press < 150; press += 1) {
        tree.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", repeat: true }));
        if (press % 10 === 0) await new Promise(setTimeout);
      }
    });
    await page.locator("#tree").press("ArrowUp");
    await shows(page, "Spark_149");
    await until(() => page.url(), /#objects\/Game\/Crypt\.World:Spark_149$/);
  });

  onBoth("all fits a phone", async (page) => {
    const overflowing = () => page.evaluate(() =>
      [...document.querySelectorAll("header *, article *, .filters *, footer *")]
        .filter((node) => node.getBoundingClientRect().right > innerWidth + 1 || (node.matches("section") && node.scrollWidth > node.clientWidth))
        .map((node) => node.outerHTML.slice(0, 80)),
    );
    await pick(page, "GoblinKing");
    await page.locator("#references-in").waitFor();
    assert.deepEqual(await overflowing(), []);
    assert.ok((await page.locator("td.value").first().boundingBox()).width > 280);
    for (const [tab, view] of [["#tab-classes", "#class h2"], ["#tab-memory", "#chart h2"]]) {
      await page.click(tab);
      await page.locator(view).waitFor();
      assert.deepEqual(await overflowing(), []);
    }
  }, { width: 360, height: 740 });

  onBoth("plain writes are marked as overrides", async (page) => {
    await pick(page, "GoblinKing");
    assert.deepEqual(await textsOf(page, "tr.overridden .key"), ["health", "sprite", "is_boss", "target"]);
  });

  test("a package's page marks plain writes as overrides, also in a part", () =>
    withPage(packagePage(packageFile), async (page) => {
      await pick(page, "GoblinKing");
      assert.deepEqual((await textsOf(page, "tr.overridden .key")).sort(), ["health", "is_boss", "target"]);
      await find(page, "GoblinKing:sprite", "sprite");
      assert.deepEqual(await textsOf(page, "tr.overridden .key"), ["image"]);
    }));

  test("a package's totals are those of `uobject show`", () =>
    withPage(packagePage(packageFile), async (page) => {
      const { object_count, objects } = JSON.parse(uobject("show", "--json", packageFile));
      const classes = new Set(objects.map((object) => object.class));
      assert.deepEqual((await textsOf(page, "#totals span")).slice(0, 2), [`${object_count} objects`, `${classes.size} classes`]);
      await page.click("#tab-memory");
      const counts = await textsOf(page, "#chart td:nth-child(2)");
      assert.equal(counts.reduce((sum, count) => sum + Number(count), 0), object_count);
    }));
});
