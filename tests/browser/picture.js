// Takes the manual's pictures of the inspector.

import { setTimeout as sleep } from "node:timers/promises";

import { launch, open, pick, runWorld, savePicture, worldPage } from "./support.js";

const browser = await launch();
const screen = (height) => ({ deviceScaleFactor: 1.5, viewport: { width: 1280, height } });

const saved = await open(browser, worldPage(5000), screen(780));
await pick(saved, "GoblinKing");
savePicture("inspector.png", await saved.screenshot());

const world = await runWorld();
const page = await open(browser, world.address, screen(900));
await pick(page, "Hero");
await page.getByLabel("Plot height").click();
await pick(page, "GoblinKing");
await page.getByLabel("Open taunts").click();
await sleep(30_000);
savePicture("live-inspector.png", await page.screenshot());
await browser.close();
await world.stop();
