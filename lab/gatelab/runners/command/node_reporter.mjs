// JUnit XML for `node --test`. Node's own reporter leaves out each case's file and line, why a file
// did not load, and the failure of a test whose subtests pass.
import { resolve } from "node:path";

const escape = (text) => String(text).slice(0, 2000).replace(/[&<>"\n]/g, (c) => `&#${c.charCodeAt(0)};`);

function failure(error, output) {
  const cause = error.cause ?? error;
  const thrown = output?.match(/^\w*Error\b.*/m)?.[0];
  const message = thrown ?? cause.message ?? cause;
  const type = thrown ? "" : error.failureType === "testTimeoutFailure" ? "Timeout" : (cause.name ?? "");
  return `<failure type="${escape(type)}" message="${escape(message)}"/>`;
}

export default async function* report(events) {
  const titles = [];
  const output = new Map();
  yield "<testsuites>\n";
  for await (const { type, data } of events) {
    const file = data?.file ? resolve(data.file) : ""; // relative in some events, from Node 22 on
    if (type === "test:stderr") output.set(file, ((output.get(file) ?? "") + data.message).slice(-8000));
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    const isFile = data.nesting === 0 && data.line === 1 && data.column === 1 && file === resolve(data.name);
    const failedItself = error && error.failureType !== "subtestsFailed";
    if (isFile ? !failedItself : kind === "suite" && !failedItself && !data.skip) continue;
    const name = isFile ? file : [...titles.slice(0, data.nesting), data.name].join(" > ");
    const reason = data.skip || data.todo;
    const skipped = reason ? `<skipped message="${escape(reason === true ? "" : reason)}"/>` : "";
    const failed = error ? failure(error, isFile ? output.get(file) : "") : "";
    yield `<testcase name="${escape(name)}" file="${escape(file)}" line="${data.line ?? 0}">`;
    yield `${failed}${skipped}</testcase>\n`;
  }
  yield "</testsuites>\n";
}
