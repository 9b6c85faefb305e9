// Takes the manual's picture of the game: plays it in tmux, and has Chromium draw the captured screen.

import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { AnsiUp } from "ansi_up";

import { launch, repository, savePicture, scratch } from "./support.js";

const tmux = (...args) => execFileSync("tmux", ["-u", "-S", join(scratch, "tmux"), ...args], { encoding: "utf8" });
const type = (line) => tmux("send-keys", ":", line, "Enter");

async function press(key, seconds = 0.1) {
  tmux("send-keys", key);
  await sleep(seconds * 1000);
}

async function play() {
  await sleep(2000);
  await press("e");
  ["set Arena spawned 150", "set Hero level 4", "set Hero health 14"].forEach(type);
  await press("e", 5);
  for (const key of ["Left", "Up", "Right", "Right", "Down", "Left"]) await press(key, 0.7);
  await press("e");
  for (const key of [...Array(4).fill("Left"), ...Array(6).fill("Down")]) await press(key);
  ["why Brute", "set Grunt speed 2.5"].forEach(type);
  await press(":");
  await press("call Arena spawn Slime (x=3,y=4)", 0.5);
  return tmux("capture-pane", "-e", "-p");
}

execFileSync("cargo", ["build", "--quiet", "-p", "uobject-game"], { cwd: repository, stdio: "inherit" });
for (const name of ["Game.ini", "mods"]) cpSync(join(repository, "game", name), join(scratch, name), { recursive: true });
const game = join(process.env.CARGO_TARGET_DIR ?? join(repository, "target"), "debug/uobject-game");
tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "25", "-c", scratch, game, ".");
const screen = await play().finally(() => tmux("kill-server"));

// The converter knows no reverse video, so that becomes a background colour.
const highlighted = screen.replace(/\x1b\[((?:\d+;)*)7m/g, "\x1b[$148;2;62;72;104m");
const style = `margin: 0; padding: 16px; width: max-content; background: #161922; color: #d5d9e4;
  font: 16px/18px 'DejaVu Sans Mono', monospace`;
const html = new AnsiUp().ansi_to_html(highlighted.trimEnd());
const browser = await launch();
const page = await browser.newPage({ deviceScaleFactor: 1.5 });
await page.setContent(`<!doctype html><body style="${style}"><pre style="margin: 0; font: inherit">${html}</pre>`);
savePicture("game.png", await page.locator("body").screenshot());
await browser.close();
