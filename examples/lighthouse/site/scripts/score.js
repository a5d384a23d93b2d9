// Prints what slows the home page down, and last its Lighthouse performance score.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

const PORT = 8123;
const FLAGS = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update";

const server = spawn("node", ["server.js"], { env: { ...process.env, PORT }, stdio: ["ignore", "pipe", "inherit"] });
try {
  await once(server.stdout, "data");
  const options = ["--only-categories=performance", "--output=json", "--quiet", "--no-enable-error-reporting"];
  const json = execFileSync("lighthouse", [`http://localhost:${PORT}/`, ...options, `--chrome-flags=${FLAGS}`], {
    maxBuffer: 1e8,
  });
  const { audits, categories } = JSON.parse(json);
  for (const { id, weight } of categories.performance.auditRefs) {
    if (weight) console.log(`${audits[id].title}: ${audits[id].displayValue}`);
  }
  console.log(`Performance: ${Math.round(categories.performance.score * 100)}`);
} finally {
  server.kill();
}
