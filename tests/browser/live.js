// Uses the page of a running program.

import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { built, listed, pick, repository, run, runWorld, scratch, shows, textsOf, until, withPage } from "./support.js";

const at = (name) => `/Game/Crypt.${name}`;

const tests = [];

/** Runs `body` on the page of a new world, which shows the object `name`. */
function liveTest(title, name, body, args = []) {
  tests.push([title, async (context) => {
    const world = await runWorld(...args);
    context.after(() => world.stop());
    world.get = (property, object = at(name)) => world.ask("get", { object, property });
    await withPage(`${world.address}#objects${at(name)}`, async (page, troubles) => {
      await shows(page, name);
      await body(page, world, { troubles, context });
    });
  }]);
}

const control = (page, label) => page.getByLabel(label, { exact: true });
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const faultOf = (page, property) => page.locator(`tr[data-property="${property}"] .fault`).textContent();
const frameOf = async (page) => Number((await page.textContent("#totals")).match(/([\d,]+) frames/)[1].replaceAll(",", ""));

async function enter(page, label, text) {
  await control(page, label).fill(text);
  await page.keyboard.press("Enter");
}

async function framesPass(page, count) {
  const start = await frameOf(page);
  await until(async () => (await frameOf(page)) >= start + count);
}

/** The browser logs each request that fails, as those to a program that has ended must. */
const forgiveLostRequests = (troubles) => troubles.push(...troubles.splice(0).filter((text) => !text.startsWith("Failed to load resource")));

liveTest("typed text and the focus stay in a value that changes each frame", "Hero", async (page, world) => {
  const height = control(page, "height");
  const first = await height.inputValue();
  await until(async () => (await height.inputValue()) !== first);
  await height.fill("12");
  await framesPass(page, 15);
  await page.keyboard.type(".5");
  await framesPass(page, 15);
  assert.deepEqual(await height.evaluate((box) => [box.value, box === document.activeElement]), ["12.5", true]);
  await world.ask("pause");
  await page.keyboard.press("Enter");
  await until(() => world.get("height"), "12.5");

  await height.fill("99");
  await page.keyboard.press("Escape");
  await height.blur();
  assert.deepEqual([await height.inputValue(), (await world.ask("status")).undo], ["12.5", ["Set height"]]);
});

liveTest("only looking dirties no package and leaves no undo step", "GoblinKing", async (page, world) => {
  await world.ask("pause");
  const packages = ["/Game/Crypt", "/Game/Prefabs"];
  for (const [index, object] of packages.entries()) await world.ask("save", { object, file: join(scratch, `looked-${index}.json`) });
  for (const property of ["sprite", "stats", "taunts"]) await press(page, `Open ${property}`);
  await control(page, "taunts[1]").waitFor();
  for (const box of await page.locator("#object :is(input, select)").all()) await box.focus();
  await control(page, "health").press("Enter");
  await press(page, "Pick target");
  await press(page, "Cancel");
  await press(page, "Plot health");
  await page.selectOption("#state-filter", "overridden");
  await pick(page, "World");
  await page.click("#tab-memory");
  await page.locator("#chart").getByText("Values include what they own").waitFor();
  assert.deepEqual((await world.ask("status")).undo, []);
  for (const object of packages) assert.equal((await world.ask("object", { object })).package.dirty, false);
});

liveTest("read_only and range are refused with the reason, and the largest integer is exact", "World", async (page, world) => {
  await page.locator('tr[data-property="ticks"] .plain').dispatchEvent("click");
  assert.equal(await faultOf(page, "ticks"), "`ticks` is read-only");
  await page.click("#open-console");
  await enter(page, "Console", "set World ticks 1");
  await until(() => page.textContent("#output"), /`ticks` is read-only/);

  assert.equal(await control(page, "seed").inputValue(), "18446744073709551615");
  await enter(page, "seed", "18446744073709551614");
  await until(() => world.get("seed"), "18446744073709551614");
  await enter(page, "seed", "18446744073709551616");
  await until(() => faultOf(page, "seed"), /18446744073709551616/);

  await pick(page, "Hero");
  await enter(page, "health", "501");
  await until(() => faultOf(page, "health"), "`health`: 501.0 is outside its range 0..=500");
  assert.deepEqual([await control(page, "health").inputValue(), await world.get("health", at("Hero"))], ["501", "100.0"]);
});

liveTest("a long string is edited whole, with its line breaks", "World", async (page, world) => {
  const story = `${"Once upon a time.\n".repeat(1000)}The end`;
  await world.ask("set", { object: at("World"), property: "story", value: story });
  const box = page.locator("textarea");
  await box.focus();
  await until(() => box.inputValue(), story);
  await page.keyboard.press("Control+End");
  await page.keyboard.type("!");
  await box.blur();
  await until(() => world.get("story"), `${story}!`);
});

liveTest("each type has its control, and each edit can be undone", "Guard_1", async (page, world) => {
  const edited = async (property, text) => until(() => world.get(property), text);
  await control(page, "is_boss").click();
  await edited("is_boss", "True");
  await control(page, "mood").selectOption("Hunting");
  await press(page, "Open mood");
  await enter(page, "mood.reach", "2.5");
  await edited("mood", "Hunting(reach=2.5)");
  await control(page, "resists ICE").click();
  await edited("resists", "ICE");
  await control(page, "nickname has a value").click();
  await enter(page, "nickname", "None");
  await edited("nickname", "None");

  await press(page, "Pick target");
  const actors = [...["GoblinKing", "Guard_1", "Guard_2", "Hero"].map(at), "/Game/Prefabs.Goblin"];
  await until(async () => (await textsOf(page, ".candidates .name")).sort(), actors);
  await enter(page, "Search for an object", "hero");
  await edited("target", at("Hero"));

  await press(page, "Open taunts");
  await press(page, "Add to taunts");
  await enter(page, "taunts[2]", "Boo");
  await press(page, "Move taunts[2] up");
  await press(page, "Remove taunts[0]");
  await edited("taunts", '("Boo","Mine!")');
  await press(page, "Add to loot");
  await enter(page, "Key", "gold");
  await edited("loot", '(("gold", 0))');

  const steps = (await world.ask("status")).undo.length;
  await control(page, "health slider").scrollIntoViewIfNeeded();
  const { x, y, width, height } = await control(page, "health slider").boundingBox();
  await page.mouse.move(x + width / 5, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + height / 2, { steps: 3 });
  await until(async () => (await world.get("health")) !== "100.0");
  await page.mouse.move(x + width + 20, y + height / 2, { steps: 3 });
  await page.mouse.up();
  await edited("health", "500.0");
  assert.equal((await world.ask("status")).undo.length, steps + 1);

  for (let step = 0; step <= steps; step += 1) await page.keyboard.press("Control+z");
  await until(() => textsOf(page, "tr.overridden .key"), []);
  await press(page, "Redo");
  await edited("is_boss", "True");
});

liveTest("objects are created, copied, renamed, reverted, applied, called, saved and destroyed", "GoblinKing", async (page, world) => {
  await press(page, "Apply health to the prefab");
  await until(() => world.get("health", at("Guard_2")), "400.0");
  await press(page, "Revert is_boss");
  await until(() => control(page, "is_boss").isChecked(), false);
  await enter(page, "heal amount", "5");
  await until(() => page.textContent("output"), "→ 405.0");

  await press(page, "Duplicate");
  await shows(page, "GoblinKing_1");
  await press(page, "Rename…");
  await enter(page, "Name", "Hero");
  await until(() => page.textContent("dialog .fault"), /Hero/);
  await enter(page, "Name", "Heir");
  await shows(page, "Heir");
  await pick(page, "/Game/Crypt");
  await press(page, "New…");
  await page.locator("dialog select").selectOption("/Game/Prefabs.Goblin");
  await enter(page, "Name", "Cook");
  await shows(page, "Cook");
  await until(async () => (await listed(page)).slice(5, 8), ["Guard_2", "Heir", "Cook"]);

  const file = join(scratch, "edited.json");
  await page.getByRole("button", { name: "Save /Game/Crypt" }).click();
  await enter(page, "File, on the program's side", file);
  await until(() => page.textContent("#toast"), `Saved /Game/Crypt to ${file}`);
  const { Cook, Heir } = JSON.parse(readFileSync(file, "utf8")).objects;
  assert.deepEqual([Cook.class, Heir.properties.health], ["/Script/world.Enemy", 405]);
  await press(page, "Destroy");
  await until(async () => (await listed(page)).includes("Cook"), false);
  await press(page, "Undo");
  await until(async () => (await listed(page)).includes("Cook"));
});

liveTest("frames are paused and stepped, numbers are plotted, and the console completes", "World", async (page, world) => {
  await press(page, "Plot ticks");
  await control(page, "Plot the count of a class").focus();
  await control(page, "Plot the count of a class").selectOption({ label: "Spark" });
  const plot = (name) => page.locator(`[data-plot="${name}"]`);
  await until(() => plot("Count of Spark").locator("b").textContent(), "40");
  for (const name of [`ticks of ${at("World")}`, "Objects"]) await until(() => plot(name).locator("path").getAttribute("d"), /^M.*L.*L/);
  await until(() => plot("Collector pauses").locator("b").textContent(), /^[\d.]+ ms$/);

  await press(page, "Pause");
  await page.getByRole("button", { name: "Resume" }).waitFor();
  const ticks = Number(await world.get("ticks"));
  await press(page, "Step");
  await press(page, "Step");
  await until(() => page.textContent('tr[data-property="ticks"] .plain'), String(ticks + 2));
  await page.click("#open-console");
  await page.keyboard.type("get World ti");
  await page.keyboard.press("Tab");
  await until(() => page.inputValue("#line"), "get World ticks");
  await page.keyboard.press("Enter");
  await until(() => textsOf(page, "#output div"), ["> get World ticks", String(ticks + 2)]);
  await press(page, "Resume");
  await framesPass(page, 3);
});

liveTest("the page says that its object is destroyed, and finds another at its path", "Guard_1", async (page, world) => {
  await world.ask("destroy", { object: at("Guard_1") });
  await page.getByText("/Game/Crypt.Guard_1 has been destroyed").waitFor();
  assert.equal(await control(page, "health").isDisabled(), true);
  await world.ask("create", { outer: "/Game/Crypt", class: "Spark", name: "Guard_1" });
  await page.getByText("This is the one that has its path now").waitFor();
  await until(() => textsOf(page, "#object .editable .key"), ["colour"]);
});

const TOKEN = ["--token", "the-same-in-each-run"];

liveTest("the page says that the program has restarted, and finds its object again", "Guard_1", async (page, world, { troubles, context }) => {
  const restart = async (running, ...args) => {
    await running.ask("set", { object: at("Guard_1"), property: "health", value: "7" });
    await until(() => control(page, "health").inputValue(), "7.0");
    await running.stop();
    await page.getByText("The program has ended").waitFor();
    const next = await runWorld("--port", world.port, ...args);
    context.after(() => next.stop());
    return next;
  };
  const isBack = async () => {
    await until(() => control(page, "health").inputValue(), "100.0");
    assert.match(await page.textContent(".notice"), /^The program has restarted/);
    assert.equal(await page.isVisible("#trouble"), false);
  };
  const second = await restart(world, ...TOKEN);
  await isBack();

  const third = await restart(second);
  await page.getByText("Open the address that it printed").waitFor();
  const newTab = await page.context().newPage();
  await newTab.goto(third.address);
  await page.bringToFront();
  await isBack();
  await newTab.close();
  assert.equal(page.url(), `${third.address}#objects${at("Guard_1")}`);
  forgiveLostRequests(troubles);
}, TOKEN);

liveTest("a read-only page shows values and offers no edit", "GoblinKing", async (page) => {
  assert.match(await page.textContent('tr[data-property="health"]'), /400\.0/);
  assert.equal(await page.locator(".editable :is(input, select), #toolbar:visible, .actions:visible").count(), 0);
  await page.click("#open-console");
  await enter(page, "Console", "set Hero health 1");
  await until(() => page.textContent("#output"), /this console is read-only/);
}, ["--read-only"]);

liveTest("a million objects are paged, and the program's frames go on", "World", async (page) => {
  const sizes = [];
  page.on("response", (response) => sizes.push(Number(response.headers()["content-length"])));
  await until(() => page.textContent("#totals"), /^1,000,\d{3} objects/);
  await press(page, "Open sparks");
  await control(page, "Go to a position in sparks").fill("999990");
  await page.keyboard.press("Enter");
  await page.getByText("999,990 to 999,999 of 1,000,000").waitFor();
  await page.getByRole("button", { name: "Why is this alive?" }).waitFor();
  await page.locator("#tree [aria-selected=true]").locator(".twisty").click();
  await until(async () => (await listed(page)).slice(1, 4), ["World", "Spark_0", "Spark_1"]);

  // A search that took one long frame could not be seen at work.
  await page.fill("#search", "spark_99");
  await until(() => page.textContent("#status"), /^Searching… [1-9]/);
  await framesPass(page, 10);
  assert.match(await page.textContent("#status"), /^Searching…/);
  assert.ok((await page.locator("*").count()) < 2000 && Math.max(...sizes) < 64_000, String(sizes));
}, ["--sparks", "1000000"]);

tests.push(["the game is inspected as it runs", { skip: process.platform !== "linux" }, async (context) => {
  cpSync(join(repository, "game"), join(scratch, "game"), { recursive: true });
  // `script` gives it a terminal.
  const command = `stty cols 100 rows 30; exec '${built("uobject-game")}' game --inspect`;
  const game = await run("script", ["--quiet", "--command", command, "/dev/null"]);
  game.child.stdin.write("\n");
  context.after(() => game.stop());
  await withPage(game.address, async (page) => {
    await page.fill("#search", "hero");
    await page.keyboard.press("Enter");
    await shows(page, "Hero");
    await press(page, "Pause");
    await page.getByText("frames, paused").waitFor();
    await enter(page, "level", "987654");
    await until(() => game.output().includes("987654"));
    const { frame } = await game.ask("status");
    await press(page, "Step");
    await until(() => frameOf(page), frame + 1);
  });
}]);

// Each has a program of its own, and spends most of its time waiting for frames.
describe("a live page", { concurrency: 3 }, () => tests.forEach((one) => test(...one)));
