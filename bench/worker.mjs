// usage: worker.mjs FOLDER CPU, where FOLDER has `model.mjs` and `feeds.json`.
//
// It answers as `worker.py` does.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [folder, cpu] = process.argv.slice(2);
const { InferenceSession, Tensor } = await import(pathToFileURL(`${folder}/model.mjs`));
const session = await InferenceSession.create({ cpu });
const given = Object.entries(JSON.parse(readFileSync(`${folder}/feeds.json`)));
const feeds = Object.fromEntries(given.map(([name, parts]) => [name, new Tensor(...parts)]));

await session.run(feeds);
console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const seconds = [];
  const end = performance.now() + 1e3 * JSON.parse(line).seconds;
  for (let start; (start = performance.now()) < end; ) {
    await session.run(feeds);
    seconds.push((performance.now() - start) / 1e3);
  }
  console.log(JSON.stringify(seconds));
}
