// Reports a node:test run in the shape of `jest --json`. Node's own JUnit reporter leaves out the files of tests,
// why a file could not load, and the failures of tests that have subtests.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

export default async function* report(events) {
  const files = new Map();
  const open = [];
  for await (const { type, data } of events) {
    if (!data?.file) continue;
    const name = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    if (!files.has(name)) files.set(name, { name, status: "passed", message: "", assertionResults: [] });
    const file = files.get(name);
    if (type === "test:stderr") file.message = (file.message + data.message).slice(-8000);
    if (type === "test:start") open.splice(data.nesting, Infinity, { title: data.name, failures: [] });
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    if (data.nesting === 0 && resolve(data.name) === name) {
      if (error) file.status = "failed";
      continue;
    }
    const inherited = error?.failureType === "subtestsFailed";
    if (data.details?.type === "suite" && (!error || inherited)) continue;
    const own = error ? [String(error.cause?.stack ?? error.cause ?? error)] : [];
    const failureMessages = inherited ? (open[data.nesting]?.failures ?? own) : own;
    const ancestors = open.slice(0, data.nesting);
    if (!inherited) ancestors.forEach((ancestor) => ancestor.failures.push(...own));
    file.assertionResults.push({
      ancestorTitles: ancestors.map((ancestor) => ancestor.title),
      title: data.name,
      status: data.skip || data.todo ? "skipped" : error ? "failed" : "passed",
      failureMessages,
    });
  }
  yield JSON.stringify({ testResults: [...files.values()] });
}
